import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { connect } from "keelson/client";
import { sharedControlPlane, startFaultProxy } from "keelson/controlplane";
import { ConfigMap, Lease, Secret } from "keelson/kinds";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { freshNamespace, long, rounds, seeded, until } from "../../packages/controlplane/test/support.ts";
import { checkOutRelease, hasRelease } from "../upgrade/release.ts";

const program = fileURLToPath(new URL("../fixtures/sharing-replica.ts", import.meta.url));
/** Five replicas and the control plane on two cores cannot keep the shorter one. */
const lease = long ? 5000 : 2000;
/** The clock that all processes of a machine share. */
const now = () => Number(process.hrtime.bigint()) / 1e6;

/** The beginning of a step or a write. */
interface Act {
  replica: number;
  key: string;
  run: number;
  at: number;
}

/** The pairs of reconciles of one key, on two replicas, of which one began something between two acts of the other. */
function overlapsIn(acts: Act[]) {
  return [...Map.groupBy(acts, ({ key }) => key).values()].flatMap((ofKey) => {
    const spans = [...Map.groupBy(ofKey, ({ replica, run }) => `${replica} ${run}`).values()]
      .map((run) => ({ ...run[0]!, until: run.at(-1)!.at }))
      .sort((a, b) => a.at - b.at);
    return spans.flatMap((span, index) =>
      index > 0 && span.at <= spans[index - 1]!.until ? [[spans[index - 1], span]] : [],
    );
  });
}

test("no key is worked on by two replicas at once, no change is lost and no child is made twice, through faults and switches of mode", async () => {
  const random = seeded();
  const plane = await sharedControlPlane();
  const namespace = await freshNamespace(plane);
  const admin = await connect({ kubeconfig: plane.kubeconfig });
  onTestFinished(() => admin.close());
  const acts: Act[] = [];
  const story: string[] = [];
  onTestFailed(() => console.error(story.join("\n")));

  // In the long form, the replicas that do not share are the release's.
  await using release = long && (await hasRelease()) ? await checkOutRelease() : undefined;
  const ordinary = release ? join(release.directory, "sharing-replica.ts") : program;
  if (release) await copyFile(program, ordinary);

  async function start(active: boolean, duration = lease) {
    const proxy = await startFaultProxy(plane);
    const flags = [`--kubeconfig=${proxy.kubeconfig}`, `--namespace=${namespace}`, `--watch-namespace=${namespace}`];
    flags.push(active ? "--active-active" : "--leader-elect", "--health-probe-bind-address=0", "--explain-port=0");
    const child = spawn(process.execPath, [active ? program : ordinary, ...flags], {
      env: { ...process.env, LEASE_DURATION: String(duration), RETRY_PERIOD: String(lease / 8) },
    });
    const replica = child.pid!;
    let [started, log] = [false, ""];
    createInterface(child.stdout).on("line", (line) => {
      const note = JSON.parse(line);
      if (note.started) started = true;
      else acts.push({ ...note, replica });
    });
    child.stderr.on("data", (text) => (log += text));
    const exit = once(child, "close").then(async ([code]) => (await proxy.close(), code as number | null));
    onTestFinished(async () => {
      child.kill("SIGKILL");
      await exit;
    });
    onTestFailed(() => console.error(`Replica ${replica}:\n${log.slice(-2500)}`));
    await until(() => started);
    story.push(`${now()} ${replica} has started, ${active ? "active" : "ordinary"}`);
    return { replica, child, proxy, exit };
  }
  type Replica = Awaited<ReturnType<typeof start>>;

  // Objects come and change throughout.
  const values = new Map<string, number>();
  const change = async (name: string) => {
    const data = { n: String((values.get(name) ?? 0) + 1) };
    await admin.apply(
      ConfigMap,
      { metadata: { namespace, name, labels: { parent: "" } }, data },
      { fieldManager: "test" },
    );
    values.set(name, Number(data.n));
  };
  const restless = Array.from({ length: 12 }, (_, index) => `key-${2 * index}`);
  await Promise.all(restless.map(change));
  const churn = { on: true, paused: false, latest: Promise.resolve() };
  onTestFinished(() => void (churn.on = false));
  // Drawn now, so that the faults do not depend on how fast these are used.
  const rolls = Array.from({ length: 997 }, () => random.next());
  const churning = (async () => {
    for (let turn = 0; churn.on; await pause(60)) {
      if (churn.paused) continue;
      const roll = rolls[turn++ % rolls.length]!;
      const fresh = `key-${2 * values.size + 1}`;
      churn.latest = change(
        roll < 0.2 && values.size < 300 ? fresh : [...values.keys()][Math.floor(roll * 1e6) % values.size]!,
      );
      await churn.latest;
    }
  })();

  /** Waits until each object has one child, with its value. A later change or handover would hide a loss. */
  const converged = async () => {
    churn.paused = true;
    await churn.latest;
    const copied = async () => {
      const { items } = await admin.list(Secret, { namespace });
      return items.map(({ metadata }) => `${metadata.ownerReferences![0]!.name}=${metadata.annotations?.n}`).sort();
    };
    await expect
      .poll(copied, { timeout: 20_000, interval: 150 })
      .toEqual([...values].map(([name, n]) => `${name}=${n}`).sort());
    churn.paused = false;
  };

  /** Waits until each restless key has been worked on by one of these, and each of them has had one. */
  const servedBy = (replicas: Replica[], all = true, since = now()) =>
    until(() => {
      const lately = acts.filter(({ at, replica }) => at > since && replicas.some((each) => each.replica === replica));
      const keys = new Set(lately.map(({ key }) => key));
      const everyone = !all || new Set(lately.map(({ replica }) => replica)).size === replicas.length;
      return everyone && restless.every((key) => keys.has(key));
    });
  let replicas: Replica[] = await Promise.all([start(false), start(false)]);
  const terminate = async (gone: Replica) => {
    replicas = replicas.filter((each) => each !== gone);
    gone.child.kill("SIGTERM");
    expect(await gone.exit).toBe(0);
  };
  const roll = async (active: boolean) => {
    for (const old of replicas.slice()) {
      replicas.push(await start(active));
      await servedBy(replicas, false);
      story.push(`${now()} ${old.replica} is rolled`);
      await terminate(old);
    }
    await servedBy(replicas, active);
    await converged();
  };

  await servedBy(replicas, false);
  await roll(true);
  const faults = ["add", "freeze", "partition", "kill", "add", "remove"] as const;
  for (let round = 0; round < rounds(4, 22); round++) {
    let fault: (typeof faults)[number] | "switch" | "outage" =
      round < faults.length ? faults[round]! : random.pick(faults);
    if (round === 8 || round === 9 || round === 10 || replicas.length === 1) fault = "add";
    if (fault === "add" && replicas.length === 5) fault = "kill";
    if (round === 12) fault = "outage";
    if (round === 20) fault = "switch";
    await pause(random.int(0, 200));
    const victim = random.pick(replicas);
    const others = replicas.filter((each) => each !== victim);
    story.push(`${now()} ${fault} ${victim.replica}, of ${replicas.length}`);
    if (fault === "add") replicas.push(await start(true));
    else if (fault === "remove") await terminate(victim);
    else if (fault === "switch") for (const active of [false, true]) await roll(active);
    else if (fault === "outage") {
      for (const { proxy } of replicas) proxy.stall();
      await pause(random.int(0.75 * lease, 1.5 * lease));
      for (const { proxy } of replicas) proxy.cut();
      for (const { proxy } of replicas) proxy.heal();
    } else if (fault === "kill") {
      victim.child.kill("SIGKILL");
      replicas = others;
    } else {
      if (fault === "freeze") victim.child.kill("SIGSTOP");
      else victim.proxy.stall();
      // Sometimes it comes back around its deadline, and before the others have taken over.
      if (round >= faults.length && random.next() < 0.3) await pause(random.int(0.5 * lease, 1.1 * lease));
      else await servedBy(others, false).then(converged);
      // A request that was sent in time may land at any time, so those of a partition are lost, as packets are.
      if (fault === "partition") victim.proxy.cut();
      victim.proxy.heal();
      victim.child.kill("SIGCONT");
    }
    await servedBy(replicas);
    await converged();
  }

  // The last member deletes the buckets' Leases, so it must not lose its own to an ordinary replica during a stall.
  replicas.push(await start(true, 15_000));
  await servedBy(replicas);
  await terminate(replicas[0]!);
  await roll(false);
  churn.on = false;
  await churning;
  expect(overlapsIn(acts)).toEqual([]);
  const { items } = await admin.list(Lease, { namespace });
  expect(items.map(({ metadata }) => [metadata.name, Object.keys(metadata.annotations ?? {})])).toEqual([
    ["copier", []],
  ]);
});
