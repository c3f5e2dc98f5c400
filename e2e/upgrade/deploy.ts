// Installs and runs some version of the site operator, as kubectl and a Deployment would.
import { setTimeout as sleep } from "node:timers/promises";
import { findCondition } from "keelson";
import type { KubeObject } from "keelson";
import { ConfigMap, Namespace } from "keelson/kinds";
import { markRolledOut } from "keelson/testing";
import { Site } from "../../examples/site/src/site.ts";
import { operatorNamespace } from "../demo/stage.ts";
import type { Replica, Stage, Subject } from "../demo/stage.ts";
import { repository, runIn } from "../support/install.ts";

/** Where the Sites are. */
export const namespace = "sites";

const sites = {
  blog: { image: "nginx:1.27", pages: "pages", replicas: 2 },
  intranet: { image: "nginx:1.27", pages: "pages", expose: false },
  draft: { image: "nginx:1.27", pages: "unwritten" },
};

/** Where the API server calls the webhooks. */
export function webhookUrl({ service }: Stage): string {
  return `https://127.0.0.1:${service.port}`;
}

/** Applies a version's manifests, less the Deployment that no kubelet would run, and gives them. */
export async function applyManifests(stage: Stage, { keelson, directory }: Subject): Promise<string> {
  const args = [keelson, "manifests", directory, "--webhook-url", webhookUrl(stage)];
  const { stdout } = await runIn(repository, process.execPath, ...args);
  // The release has no --kubernetes-version.
  const isOld = /^v?1\.29\b/.test(process.env.KEELSON_KUBERNETES_VERSION ?? "");
  const left = isOld ? /^kind: (Deployment$|ValidatingAdmissionPolicy)/m : /^kind: Deployment$/m;
  const documents = stdout.split(/^---\n/m).filter((each) => !left.test(each));
  const manifests = documents.join("---\n");
  await stage.kubectl(["apply", "--server-side", "-f", "-"], manifests);
  return manifests;
}

/** Starts a replica, and sends it webhook calls once it is ready. Then the `old` one goes, as in a rolling update. */
export async function rollOut(stage: Stage, { directory }: Subject, old?: Replica): Promise<Replica> {
  const replica = await stage.startReplica(directory);
  await waitFor(stage, "a replica to be ready", async () => (await replica.fetch("/readyz")).status === 200);
  stage.service.add(replica.webhookPort);
  if (!old) return replica;
  stage.service.remove(old.webhookPort);
  const code = await old.stop("SIGTERM");
  if (code !== 0) throw new Error(`The old replica exited with ${code}:\n${stage.logs()}`);
  return replica;
}

/** Has the release installed and at work on three Sites. Gives its replica, and all that it has stored. */
export async function runRelease(stage: Stage, release: Subject): Promise<Running> {
  const { admin } = stage;
  const manifests = await applyManifests(stage, release);
  const replica = await rollOut(stage, release);
  await admin.create(Namespace, { metadata: { name: namespace } });
  await admin.create(ConfigMap, { metadata: { namespace, name: "pages" }, data: { "index.html": "<h1>Hello</h1>" } });
  await admitting(stage);
  for (const [name, spec] of Object.entries(sites)) await admin.create(Site, { metadata: { namespace, name }, spec });
  await rollOutSites(stage);
  await waitFor(stage, "the Sites' conditions", async () => {
    const { items } = await admin.list(Site, { namespace });
    const reasons = items.map(({ status }) => findCondition(status?.conditions, "Ready")?.reason);
    return reasons.join() === "Reconciled,PagesMissing,Reconciled";
  });
  const get = async (args: string[], input?: string): Promise<KubeObject[]> => {
    const text = await stage.kubectl(["get", ...args, "--show-managed-fields", "-o", "json"], input);
    return (JSON.parse(text) as { items: KubeObject[] }).items;
  };
  const read = async (): Promise<KubeObject[]> => [
    ...(await get(["-f", "-"], manifests)),
    ...(await get(["secrets,leases", "-n", operatorNamespace])),
    ...(await get(["namespaces", "--field-selector", `metadata.name=${namespace}`])),
    ...(await get(["configmaps,sites,services,deployments,replicasets,pods", "-n", namespace])),
  ];
  return { replica, read };
}

/** The release at work. */
export interface Running {
  readonly replica: Replica;
  /** Its installation and its data, owners first. */
  read(): Promise<KubeObject[]>;
}

/** Marks the Pods of the Sites that have pages ready. */
export async function rollOutSites({ admin }: Stage): Promise<void> {
  await Promise.all(["blog", "intranet"].map((name) => markRolledOut(admin, { namespace, name })));
}

/** Sends two dry runs, and throws unless the webhooks default the one and deny the other. */
export async function checkAdmission({ admin }: Stage): Promise<void> {
  const create = (image: string): Promise<Site> =>
    admin.create(Site, { metadata: { namespace, name: "probe" }, spec: { image, pages: "pages" } }, { dryRun: true });
  if (!(await create("nginx:1.27")).metadata.labels) throw new Error("A Site was admitted without its default label");
  const answer = await create("nginx:latest").then(() => "A floating image was admitted", String);
  if (!answer.includes("pin a tag or digest")) throw new Error(answer);
}

/** Waits until the API server calls the webhooks. */
export function admitting(stage: Stage): Promise<void> {
  return waitFor(stage, "the webhooks to be called", () => checkAdmission(stage).then(() => true));
}

/** Waits for a condition. A throw counts as "not yet". */
export async function waitFor(stage: Stage, what: string, holds: () => Promise<unknown>): Promise<void> {
  let cause: unknown;
  for (const deadline = performance.now() + 60_000; performance.now() < deadline; await sleep(50)) {
    if (await holds().catch((error: unknown) => void (cause = error))) return;
  }
  throw new Error(`Waited a minute for ${what}. The operator logged:\n${stage.logs()}`, { cause });
}
