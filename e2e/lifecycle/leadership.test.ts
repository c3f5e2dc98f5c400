import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { sharedControlPlane, startControlPlane, startFaultProxy } from "keelson/controlplane";
import type { SharedControlPlane } from "keelson/controlplane";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { freshNamespace, rounds, seeded, until } from "../../packages/controlplane/test/support.ts";

const program = fileURLToPath(new URL("../fixtures/leadership-replica.ts", import.meta.url));
/** The fixture's lease duration. */
const lease = 2000;
/** The clock that all processes of a machine share. */
const now = () => Number(process.hrtime.bigint()) / 1e6;

interface Note {
  event: "started" | "leads" | "write" | "wrote";
  at: number;
  n?: number;
  probePort?: number;
}

function startReplica(kubeconfig: string, namespace: string, env = {}) {
  const flags = [`--kubeconfig=${kubeconfig}`, `--namespace=${namespace}`, `--watch-namespace=${namespace}`];
  flags.push("--leader-elect", "--health-probe-bind-address=127.0.0.1:0", "--explain-port=0");
  const child = spawn(process.execPath, [program, ...flags], { env: { ...process.env, ...env } });
  const notes: Note[] = [];
  let log = "";
  createInterface(child.stdout).on("line", (line) => notes.push(JSON.parse(line)));
  child.stderr.on("data", (text) => (log += text));
  const exit = once(child, "close").then(([code]) => code as number | null);
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exit;
  });
  onTestFailed(() => console.error(`Replica ${child.pid}:\n${log.slice(-2000)}`));
  const last = (event: Note["event"]) => notes.findLast((each) => each.event === event);
  const probe = async (path: string) => {
    const { probePort } = await until(() => last("started"));
    return (await fetch(`http://127.0.0.1:${probePort}${path}`)).status;
  };
  return { child, notes, exit, last, probe, ready: () => until(async () => (await probe("/readyz")) === 200) };
}

async function prepare(plane: SharedControlPlane) {
  const namespace = await freshNamespace(plane);
  await plane.request("POST", `/api/v1/namespaces/${namespace}/configmaps`, {
    metadata: { name: "count" },
    data: { n: "0" },
  });
  return namespace;
}

test("three replicas never write as two leaders, through kills, stops, pauses and cut connections", async () => {
  const random = seeded();
  const plane = await sharedControlPlane();
  const namespace = await prepare(plane);
  const proxies = await Promise.all([0, 1, 2].map(() => startFaultProxy(plane)));
  onTestFinished(async () => {
    for (const proxy of proxies) await proxy.close();
  });
  const replicas = proxies.map(({ kubeconfig }) => startReplica(kubeconfig, namespace));
  const everyone = [...replicas];
  const writerSince = async (time: number, except?: number) =>
    (await until(() => 1 + replicas.findIndex(({ last }, at) => at !== except && (last("wrote")?.at ?? 0) > time))) - 1;

  const faults = ["SIGKILL", "SIGTERM", "SIGSTOP", "cut"] as const;
  const first = random.int(0, 3);
  for (let round = 0; round < rounds(4, 30); round++) {
    await Promise.all(replicas.map(({ ready }) => ready()));
    await pause(random.int(0, 200));
    const at = await writerSince(now());
    const [leader, proxy] = [replicas[at]!, proxies[at]!];
    const fault = round < 4 ? faults[(first + round) % 4]! : random.pick(faults);
    if (fault !== "cut") leader.child.kill(fault);
    else if (random.next() < 0.5) proxy.stall();
    else {
      proxy.inject(() => true, { type: "cut" });
      proxy.cut();
    }
    await writerSince(now(), at);
    if (fault === "SIGKILL" || fault === "SIGTERM") {
      expect(await leader.exit).toBe(fault === "SIGTERM" ? 0 : null);
      everyone.push((replicas[at] = startReplica(proxy.kubeconfig, namespace)));
    } else {
      leader.child.kill("SIGCONT");
      proxy.heal();
    }
  }
  await Promise.all(replicas.map(({ ready }) => ready()));
  await pause(200);
  expect(replicas.map(({ child }) => child.exitCode)).toEqual([null, null, null]);

  // Each write must come from the replica that most recently began to lead.
  const history = everyone.flatMap(({ notes }, replica) => notes.map((note) => ({ ...note, replica })));
  let leading: number | undefined;
  const usurped = history
    .toSorted((a, b) => a.at - b.at)
    .filter(({ event, replica }) => {
      if (event === "leads") leading = replica;
      return event === "write" && replica !== leading;
    });
  expect(usurped).toEqual([]);
  expect(history.filter(({ event }) => event === "leads").length).toBeGreaterThan(rounds(4, 30));
});

test("a standby whose watches are held back across a hand-over does not repeat its predecessor's last write", async () => {
  const plane = await sharedControlPlane();
  const namespace = await prepare(plane);
  await using proxy = await startFaultProxy(plane);
  await using slow = await startFaultProxy(plane);
  // The first replica leads, but cannot write until the standby has listed.
  slow.inject(({ resource }) => resource === "configmaps", { type: "status", code: 503 });
  const first = startReplica(slow.kubeconfig, namespace, { ONCE: "1" });
  await until(() => slow.requests.some(({ method }) => method === "PUT"));
  const second = startReplica(proxy.kubeconfig, namespace, { ONCE: "1" });
  await second.ready();
  const deliver = proxy.holdWatches(({ resource }) => resource === "configmaps");
  slow.heal();
  expect((await until(() => first.last("wrote"))).n).toBe(1);

  first.child.kill("SIGTERM");
  await until(() => proxy.requests.filter(({ method, status }) => method === "PUT" && status === 200).length > 3);
  deliver();
  expect((await until(() => second.last("wrote"))).n).toBe(2);
});

test("replicas start and stay healthy while the API server is away for longer than the lease, and work resumes", async () => {
  await using plane = await startControlPlane({ controllerManager: false });
  const namespace = await prepare(plane);
  const replicas = [startReplica(plane.kubeconfig, namespace), startReplica(plane.kubeconfig, namespace)];
  await until(() => replicas.some(({ last }) => last("wrote")));
  await plane.stopApiServer();
  const late = startReplica(plane.kubeconfig, namespace);
  replicas.push(late);
  for (const end = now() + 2 * lease; now() < end; await pause(250)) {
    expect(await Promise.all(replicas.map(({ probe }) => probe("/healthz")))).toEqual([200, 200, 200]);
  }
  const back = now();
  await plane.startApiServer();
  await until(() => replicas.some(({ last }) => (last("wrote")?.at ?? 0) > back), { timeout: 60_000 });
  for (const { child } of replicas) child.kill("SIGTERM");
  expect(await Promise.all(replicas.map(({ exit }) => exit))).toEqual([0, 0, 0]);
});
