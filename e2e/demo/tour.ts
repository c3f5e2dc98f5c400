// A tour of the site operator. The demo prints it and the tests check it, so every line is made of what was seen.
import { setTimeout as sleep } from "node:timers/promises";
import { findCondition } from "keelson";
import { Deployment, Lease, Service } from "keelson/kinds";
import type { Inspection } from "keelson/manager";
import { markRolledOut } from "keelson/testing";
import { Site } from "../../examples/site/src/site.ts";
import { operatorName, operatorNamespace } from "./stage.ts";
import type { Replica, Stage } from "./stage.ts";

const key = { namespace: "default", name: "hello" };

/** What a step of the tour is about, and what it saw. */
export type Sight = [topic: string, seen: string];

export async function* tour(stage: Stage, directory: string): AsyncGenerator<Sight> {
  const { admin, kubectl, proxy, service } = stage;
  const ready = async (): Promise<{ status: string; reason: string; message: string } | undefined> =>
    findCondition((await admin.get(Site, key))?.status?.conditions, "Ready");
  const leader = async (): Promise<string | undefined> =>
    (await admin.get(Lease, { namespace: operatorNamespace, name: operatorName }))?.spec?.holderIdentity;

  const version = process.env.KEELSON_KUBERNETES_VERSION;
  const flags = version ? ["--kubernetes-version", version] : [];
  const manifests = await stage.keelson(
    "manifests",
    directory,
    ...flags,
    "--webhook-url",
    `https://127.0.0.1:${service.port}`,
  );
  // With no kubelet to run the operator's own Deployment, the replicas are processes.
  const documents = manifests.split(/^---\n/m).filter((each) => !/^kind: Deployment$/m.test(each));
  const installed = (await kubectl(["apply", "--server-side", "-f", "-"], documents.join("---\n"))).matchAll(
    /^[a-z]+/gm,
  );
  yield ["install", [...new Set(Array.from(installed, ([kind]) => kind))].join(", ")];

  // The wait for certificates is too short to be sure of seeing, so their Secret is held up until it has been seen.
  const busy = { type: "status", code: 429, retryAfter: 1 } as const;
  const holdUp = proxy.inject(({ method, resource }) => method === "PATCH" && resource === "secrets", busy);
  const one = await stage.startReplica();
  const waits = await until("the controller to wait", async () => {
    const site = (await inspect(one)).runnables.find(({ name }) => name === "site");
    return site?.waitingFor.find(({ gate }) => gate === "certificates");
  });
  yield ["waiting", `controller site waits for ${waits.gate}: ${waits.reason}`];

  holdUp.remove();
  const running = await until("the controller to start", async () =>
    (await inspect(one)).runnables.find(({ name, state }) => name === "site" && state === "running"),
  );
  await until("readiness", async () => (await one.fetch("/readyz")).status === 200);
  service.add(one.webhookPort);
  yield ["started", `controller ${running.name} is ${running.state}, as ServiceAccount ${operatorName}`];

  const refusal = await until("a denial", () =>
    admin.create(Site, { metadata: key, spec: { image: "nginx:latest", pages: "pages" } }, { dryRun: true }).then(
      () => undefined,
      (error: Error) => /admission webhook .* denied the request.*/.exec(error.message)?.[0],
    ),
  );
  const site = await admin.create(Site, { metadata: key, spec: { image: "nginx:1.29", pages: "pages" } });
  yield [
    "defaulted",
    `Site hello got labels ${JSON.stringify(site.metadata.labels)} and replicas ${site.spec.replicas}`,
  ];
  yield ["denied", refusal];

  const missing = await until("a condition", ready);
  yield ["not ready", `${missing.reason}: ${missing.message}`];

  await kubectl(["create", "configmap", "pages", "--from-literal=index.html=<h1>Hello</h1>"]);
  const children = await until("the children", async () => {
    const [deployment, web] = await Promise.all([admin.get(Deployment, key), admin.get(Service, key)]);
    return deployment && web && [deployment, web];
  });
  yield [
    "children",
    `with its ConfigMap it has ${children.map(({ kind, metadata }) => `${kind} ${metadata.name}`).join(" and ")}`,
  ];

  await markRolledOut(admin, key);
  const done = await until("the Site to be ready", async () =>
    (await ready())?.status === "True" ? admin.get(Site, key) : undefined,
  );
  yield ["ready", `readyReplicas ${done.status?.readyReplicas}, from a stand-in for the kubelet: no container runs`];

  const edited = await admin.patch(Deployment, key, { merge: { spec: { replicas: 5 } } });
  const repaired = await until("the edit to be undone", async () => {
    const deployment = await admin.get(Deployment, key);
    return deployment?.spec.replicas !== edited.spec.replicas && deployment;
  });
  yield ["drift", `replicas edited by hand to ${edited.spec.replicas}, and put back to ${repaired.spec.replicas}`];

  const two = await stage.startReplica();
  await until("the second replica", async () => (await two.fetch("/readyz")).status === 200);
  service.add(two.webhookPort);
  service.remove(one.webhookPort);
  const before = await leader();
  const exited = one.stop("SIGTERM");
  const after = await until("a new leader", async () => {
    const holder = await leader();
    return holder !== before && holder;
  });
  const code = await exited;
  await admin.patch(Site, key, { merge: { spec: { expose: false } } });
  await until("the Service to be pruned", async () => !(await admin.get(Service, key)));
  yield [
    "failover",
    `${short(before)} exited with ${code}; ${short(after)} leads, and pruned the Service on expose: false`,
  ];

  const probes = await Promise.all(
    (["/healthz", "/readyz"] as const).map(async (path) => `${path} ${(await two.fetch(path)).status}`),
  );
  yield ["probes", probes.join(", ")];
  const { text } = await two.fetch("/metrics");
  yield ["metric", /^controller_runtime_reconcile_total\{.*"success"\}.*/m.exec(text)?.[0] ?? "none"];
}

async function inspect(replica: Replica): Promise<Inspection> {
  return JSON.parse((await replica.fetch("/explain")).text) as Inspection;
}

/** The end of a Lease holder's identity, which tells replicas on one host apart. */
function short(identity: string | undefined): string {
  return `replica ${identity?.slice(-6)}`;
}

async function until<T>(what: string, look: () => Promise<T>): Promise<Exclude<NonNullable<T>, false>> {
  let cause: unknown;
  for (const deadline = performance.now() + 60_000; performance.now() < deadline; await sleep(50)) {
    const seen = await look().catch((error: unknown) => void (cause = error));
    if (seen) return seen as Exclude<NonNullable<T>, false>;
  }
  throw new Error(`Waited a minute for ${what}`, { cause });
}
