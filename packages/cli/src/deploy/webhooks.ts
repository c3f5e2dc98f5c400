// Takes webhook configurations through a rollout. While old and new Pods answer, the API server calls only what both
// serve. They are replaced whole, with the `caBundle` that they have, since an entry without one fails every call.
import { deepEqual } from "@keelson/api";
import { retryOnConflict } from "@keelson/client";
import { injectCaAnnotation } from "@keelson/manager";
import type { Manifest } from "@keelson/manifests";
import { fieldManager, nameOf } from "./target.ts";
import type { Reference, Target } from "./target.ts";

/** One entry of a configuration. */
export interface Entry {
  readonly name: string;
  readonly failurePolicy?: string;
  readonly rules?: readonly Readonly<Partial<Record<"apiGroups" | "resources" | "operations", readonly string[]>>>[];
  readonly objectSelector?: object;
  readonly matchConditions?: readonly unknown[];
  readonly clientConfig: {
    readonly url?: string;
    readonly service?: { readonly path?: string };
    readonly caBundle?: string;
  };
}

export function isConfiguration({ kind }: Reference): boolean {
  return kind.endsWith("WebhookConfiguration");
}

export function entriesOf(configuration: Readonly<Record<string, unknown>> | undefined): Entry[] {
  return (configuration?.webhooks ?? []) as Entry[];
}

function pathOf({ clientConfig: { url, service } }: Entry): string | undefined {
  return url ? new URL(url).pathname : service?.path;
}

/** A default name and path hold the kind's version. A Pod answers for each version, and knows a moved webhook by its name. */
function ruleOf({ name }: Entry): string {
  return name.replace(/^((?:mutate|validate|enforce)\.[^.]+)\.v\d[^.]*/, "$1");
}

function isSame(a: Entry, b: Entry): boolean {
  return pathOf(a) === pathOf(b) || ruleOf(a) === ruleOf(b);
}

/** Whether the rules of both could match one request. */
function overlap(a: Entry, b: Entry): boolean {
  const fits = (x: string, y: string): boolean => {
    const [[first, part = ""], [other, otherPart = ""]] = [x.split("/"), y.split("/")];
    const alike = (p?: string, q?: string): boolean => p === q || p === "*" || q === "*";
    return alike(first, other) && alike(part, otherPart);
  };
  return (a.rules ?? []).some((rule) =>
    b.rules?.some((other) =>
      (["apiGroups", "resources", "operations"] as const).every((field) =>
        rule[field]?.some((x) => other[field]?.some((y) => fits(x, y))),
      ),
    ),
  );
}

/** For an entry that goes: the new ones that may be its rule under another name and path. */
function successorsOf(entry: Entry, live: readonly Entry[], wanted: readonly Entry[]): Entry[] {
  if (wanted.some((each) => isSame(each, entry))) return [];
  return wanted.filter((each) => overlap(each, entry) && !live.some((other) => isSame(each, other)));
}

/** The entries to have while Pods that serve `live` give way to Pods that serve `wanted`: those that both answer. */
export function duringRollout(live: readonly Entry[], wanted: readonly Entry[]): Entry[] {
  // A new Pod answers an entry that it lacks with the webhook that takes its place.
  return live.filter(
    (entry) => wanted.some((each) => isSame(each, entry)) || successorsOf(entry, live, wanted).length > 0,
  );
}

/**
 * Throws for a webhook whose calls the new Pods could not answer: one that has no single successor, or that moves under
 * cert-manager, where no Pod may read the configuration to know it by its name.
 */
export function refuseMove(live: readonly Entry[], wanted: Manifest): void {
  const mayRead = !wanted.metadata.annotations?.[injectCaAnnotation];
  for (const entry of live) {
    const successors = successorsOf(entry, live, entriesOf(wanted));
    const [first] = successors;
    if (!first) continue;
    const selects = Object.keys(first.objectSelector ?? {}).length > 0 || !!first.matchConditions?.length;
    if (mayRead && successors.length === 1 && !selects) continue;
    throw new Error(
      `The webhook ${entry.name} goes and ${successors.map(({ name }) => name).join(", ")} comes for the same requests, ` +
        "so a rule that both have could not be enforced during the rollout. If it is one webhook, keep its path. " +
        "Otherwise add the new in one release, and remove the old in the next.",
    );
  }
  if (mayRead) return;
  const routeOf = (entry: Entry): string | undefined => pathOf(entry)?.replace(/-v\d[^-]*(-[^-]+)$/, "$1");
  const entries = entriesOf(wanted);
  for (const entry of live.filter((each) => !entries.some((other) => routeOf(other) === routeOf(each)))) {
    const moved = entries.find(({ name }) => name === entry.name);
    if (!moved) continue;
    throw new Error(
      `The webhook ${entry.name} moves from ${pathOf(entry)} to ${pathOf(moved)}, so its calls would fail during the ` +
        "rollout. Keep its path, or declare it at both for one release, with a new name for the new path.",
    );
  }
}

/** Gives a configuration these entries, and says whether that changed any. */
export function setEntries(target: Target, configuration: Manifest, entries: readonly Entry[]): Promise<boolean> {
  return retryOnConflict(async () => {
    const kind = (await target.client.discover(configuration))!;
    const live = await target.get(configuration);
    const caBundle = entriesOf(live).find(({ clientConfig }) => clientConfig.caBundle)?.clientConfig.caBundle;
    const metadata = {
      ...live?.metadata,
      name: configuration.metadata.name,
      labels: { ...live?.metadata.labels, ...configuration.metadata.labels },
      annotations: {
        ...live?.metadata.annotations,
        [injectCaAnnotation]: undefined,
        ...configuration.metadata.annotations,
      },
    };
    const webhooks = entries.map((entry) => ({ ...entry, clientConfig: { ...entry.clientConfig, caBundle } }));
    const stored = await target.client[live ? "update" : "create"](kind, {
      ...configuration,
      metadata,
      webhooks,
    } as unknown as Manifest);
    return !deepEqual(entriesOf(stored), entriesOf(live));
  });
}

/**
 * Gives up our claim to each entry's `rules`. The server adds a `scope` to them and compares them as one value, so a
 * tool that applies the very same manifests would conflict with whoever has that claim.
 */
export async function disownRules(target: Target, configuration: Manifest): Promise<void> {
  if (target.dryRun) return;
  await retryOnConflict(async () => {
    const live = await target.get(configuration);
    if (!live) return;
    const managedFields = structuredClone(live.metadata.managedFields);
    for (const { manager, fieldsV1 } of managedFields ?? []) {
      if (manager !== fieldManager) continue;
      const { "f:webhooks": entries = {} } = (fieldsV1 ?? {}) as {
        "f:webhooks"?: Record<string, { "f:rules"?: object }>;
      };
      for (const entry of Object.values(entries)) delete entry["f:rules"];
    }
    if (deepEqual(managedFields, live.metadata.managedFields)) return;
    const merge = { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } };
    await target.client.patch((await target.client.discover(configuration))!, configuration.metadata, { merge });
  });
}

/** Puts the release's configurations in force, once only its own Pods are left. */
export async function enforce(target: Target, configurations: readonly Manifest[]): Promise<void> {
  const untrusted = async (each: Manifest): Promise<boolean> =>
    !entriesOf(await target.get(each)).some(({ clientConfig }) => clientConfig.caBundle);
  const fresh = new Set<Manifest>();
  for (const each of configurations) if (await untrusted(each)) fresh.add(each);
  if (fresh.size > 0 && !target.dryRun) {
    for (const each of fresh) {
      const lenient = entriesOf(each).map((entry) => ({ ...entry, failurePolicy: "Ignore" }));
      await setEntries(target, each, lenient);
    }
    const problem = await target.waitAtMost(Math.min(target.timeout, 15_000), async () => {
      for (const each of fresh) if (await untrusted(each)) return `${nameOf(each)} has no caBundle yet.`;
      return undefined;
    });
    if (problem) target.say(`Warning: ${problem} Its calls fail until it has one. See the operator's log.`);
    // Every replica must have loaded a certificate for the hosts that the entries name.
    await target.settle();
  }
  let changed = false;
  for (const each of configurations) {
    if (!(await setEntries(target, each, entriesOf(each))) && !fresh.has(each)) continue;
    target.report(each, fresh.has(each) ? "created" : "updated");
    changed = true;
  }
  if (changed) await target.settle();
}
