// For tools that can wait. They take a live CRD through the stages that a release would skip, with the operator that is
// still running.
import { setTimeout as sleep } from "node:timers/promises";
import { dynamicKind, formatDuration, parseDuration } from "@keelson/api";
import type { Duration, Scope, UntypedInput } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import type { Client } from "@keelson/client";
import { migrationPending } from "@keelson/manager";
import type { Crd } from "./crd.ts";

/** Options of `prepareCrd`. */
export interface PrepareOptions {
  readonly signal?: AbortSignal;
  /** How long to wait for a migration; 10 minutes by default. */
  readonly timeout?: Duration;
  /** Called with what it waits for, whenever that changes. */
  onWait?(this: void, reason: string): void;
}

/** How long an operator has to report, before the objects themselves are looked at. */
const patience = 5000;

type Spec = Crd["spec"];

/**
 * Makes a cluster ready for a release's CRD, and gives the CRD to apply while that release rolls out. `wanted` itself is
 * safe once the rollout has ended. Versions that the release removes are first retired and migrated, and it throws if
 * that cannot be done. Those that it adds are held back, since the Pods that are running cannot convert them.
 */
export async function prepareCrd<T extends UntypedInput>(
  client: Client,
  wanted: T,
  options: PrepareOptions = {},
): Promise<T> {
  client = client.with({ signal: options.signal });
  const { metadata, spec } = wanted as unknown as Crd;
  let live = await client.get(CustomResourceDefinition, { name: metadata.name });
  if (!live) return wanted;
  const dropsConversion = convertsByWebhook(live.spec) && !convertsByWebhook(spec);
  const storing = storageOf(spec);
  const leaving = live.spec.versions
    .map(({ name }) => name)
    .filter((name) => {
      const next = spec.versions.find((each) => each.name === name);
      return !next || (dropsConversion && !next.served && name !== storing);
    });
  if (leaving.length > 0) live = await retire(client, live, leaving, spec, options);
  if (dropsConversion) {
    const merge = { spec: { conversion: { strategy: "None", webhook: null } } };
    await client.patch(CustomResourceDefinition, { name: metadata.name }, { merge });
  }
  if (!convertsByWebhook(spec)) return wanted;

  const current = live.spec.versions;
  if (!convertsByWebhook(live.spec) && current.filter(({ served }) => served).length > 1) {
    return { ...wanted, spec: { ...spec, versions: current, conversion: undefined } };
  }
  const versions = spec.versions.map((version) => {
    const { served = false, storage = false } = current.find(({ name }) => name === version.name) ?? {};
    return { ...version, served, storage };
  });
  return { ...wanted, spec: { ...spec, versions } };
}

/** Stops serving and storing these versions, and waits until nothing needs them. On failure they are as they were. */
async function retire(
  client: Client,
  before: CustomResourceDefinition,
  leaving: readonly string[],
  wanted: Spec,
  { signal, timeout = "10m", onWait }: PrepareOptions,
): Promise<CustomResourceDefinition> {
  const { name } = before.metadata;
  const refusal = `Cannot remove ${leaving.join(" and ")} from the CRD ${name}`;
  const staying = before.spec.versions.filter((each) => !leaving.includes(each.name));
  const stored = [storageOf(before.spec), storageOf(wanted), ...staying.map((each) => each.name)].find((version) =>
    staying.some((each) => each.name === version && (each.served || each.storage)),
  );
  if (stored === undefined) {
    throw new Error(
      `${refusal}: no version that stays is served yet, so its objects have nowhere to go. ` +
        `Deploy a release that has both ${leaving.join(" and ")} and ${storageOf(wanted)} first.`,
    );
  }
  const setVersions = (to: Client, versions: Spec["versions"]): Promise<CustomResourceDefinition> =>
    to.patch(
      CustomResourceDefinition,
      { name },
      { merge: { metadata: { uid: before.metadata.uid }, spec: { versions } } },
    );
  let live = await setVersions(
    client,
    before.spec.versions.map((each) => ({
      ...each,
      served: each.name === stored || (each.served && !leaving.includes(each.name)),
      storage: each.name === stored,
    })),
  );
  const ms = parseDuration(timeout);
  const deadline = performance.now() + ms;
  for (let said: string | undefined, lookAt = performance.now() + patience; ;) {
    const reason = migrationPending(live);
    if (reason === undefined) return live;
    if (performance.now() > lookAt) {
      if (await isUnused(client, live, leaving)) return live;
      lookAt = performance.now() + patience;
    }
    if (reason !== said) onWait?.(`the CRD ${name} is not migrated yet: ${(said = reason)}`);
    if (performance.now() > deadline) {
      await setVersions(client, before.spec.versions);
      throw new Error(`${refusal}, which is not migrated after ${formatDuration(ms)}: ${reason}.`);
    }
    await sleep(200, undefined, { signal });
    const now = await client.get(CustomResourceDefinition, { name });
    if (!now) throw new Error(`${refusal}: it has been deleted meanwhile.`);
    live = now;
  }
}

/**
 * For an operator that reports nothing, as one that watches only some namespaces does: whether the versions are out of
 * `storedVersions`, and no object names them.
 */
async function isUnused(client: Client, live: CustomResourceDefinition, leaving: readonly string[]): Promise<boolean> {
  const { spec, status } = live;
  if (status?.conditions?.some(({ type }) => type === "Migrated")) return false;
  if (leaving.some((name) => status?.storedVersions?.includes(name))) return false;
  const kind = dynamicKind({
    ...spec.names,
    apiVersion: `${spec.group}/${storageOf(spec)}`,
    scope: spec.scope as Scope,
  });
  const gone = new Set(leaving.map((name) => `${spec.group}/${name}`));
  for await (const { items } of client.pages(kind, { metadataOnly: true })) {
    const entries = items.flatMap(({ metadata }) => metadata.managedFields ?? []);
    if (entries.some(({ apiVersion = "" }) => gone.has(apiVersion))) return false;
  }
  return true;
}

function convertsByWebhook({ conversion }: Pick<Spec, "conversion">): boolean {
  return conversion?.strategy === "Webhook";
}

function storageOf({ versions }: Pick<Spec, "versions">): string {
  return versions.find(({ storage }) => storage)!.name;
}
