// Data faults: restores, orphaning deletes and stripped labels. Each is injected while the operator is idle.
import { resourceName } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { isApiError } from "@keelson/client";
import { withDependents } from "../backup/backups.ts";
import type { BackupItem } from "../backup/backups.ts";
import { managedPart } from "../backup/managed-fields.ts";
import { ignoring, poll } from "../cluster/poll.ts";
import type { Baseline } from "./compare.ts";
import type { Differ, EndState } from "./state.ts";
import type { OwnerGraph } from "./owner-graph.ts";
import { isPartOfDeployment } from "./written-objects.ts";
import { deletions, losses } from "./losses.ts";
import type { Fault } from "./faults.ts";
import type { ScenarioRun } from "./run.ts";

/** A run that has reached the place of its data fault. */
export interface DataFaultContext {
  readonly run: ScenarioRun;
  readonly before: EndState;
  readonly baseline: Baseline;
  read(): Promise<EndState>;
}

/** How long a finalizer may keep an owner, in jumps of the test clock. */
const finalizing = [1000, 10_000, 60_000];

/** Injects a data fault, and gives the check of the outcome. Gives nothing if it could not happen here. */
export async function injectDataFault(
  { sort, resource }: Fault,
  context: DataFaultContext,
): Promise<Differ | undefined> {
  const graph = context.run.ownerGraphOf(context.before.objects);
  const chosen = (items: readonly BackupItem[]): BackupItem[] =>
    items.filter(({ kind }) => resourceName(kind) === resource);
  if (!graph.canBackUp) return undefined;
  // As a kubelet would, should it exit over what it finds.
  context.run.operator.restartsLeft = 3;
  await context.run.invariants.pause();
  if (sort === "orphaning delete of") return orphan(context, graph, chosen(graph.owners));
  if (sort === "stripped labels on") return stripLabels(context, chosen(graph.children));
  return restore(context, graph, { live: sort !== "restore", stale: resource });
}

/**
 * Unlike Velero it keeps Services' addresses and finished Jobs, and puts back the status that others wrote. Otherwise
 * an operator would be blamed for following what has really changed.
 */
async function restore(
  { run, before, baseline }: DataFaultContext,
  graph: OwnerGraph,
  { live, stale }: { readonly live: boolean; readonly stale: string | undefined },
): Promise<Differ> {
  const stored = await run.backups.read();
  const data = stored.filter(({ object }) =>
    before.objects.some(({ metadata }) => metadata.uid === object.metadata.uid),
  );
  const items = withDependents(data, stored).filter(({ object }) => !object.metadata.deletionTimestamp);
  await run.suspend();
  await run.backups.empty();
  if (live) await run.operator.start(run.operator.launchedWith);

  const kept: KubeObject[] = [];
  const restored = async (item: BackupItem, made: KubeObject): Promise<void> => {
    if (data.includes(item)) kept.push(made);
    await putBackStatus(run, item, made);
  };
  if (stale) run.injector.hold(stale);
  await run.backups.restore(live ? graph.ownersLast(items) : items, {
    restored,
    pause: live ? () => run.settled() : undefined,
  });
  await run.invariants.resume();
  if (stale) await waitWhileStale(run, graph);
  run.injector.release();
  if (!live) await run.operator.start(run.operator.launchedWith);
  await recover(run);

  const parts = items.filter(({ object }) => isPartOfDeployment(object)).map(({ object }) => baseline.nameOf(object));
  const expectation = {
    before,
    kept,
    // What needs no owner is made as soon as the operator starts, and a restore leaves that in place.
    renewed: kept.length < data.length,
    excused: (object: KubeObject) => parts.includes(baseline.nameOf(object)),
  };
  return (state) => losses(expectation, state, baseline);
}

/** Deletes owners with `--cascade=orphan`, and once they have gone creates them again. */
async function orphan(
  context: DataFaultContext,
  graph: OwnerGraph,
  owners: readonly BackupItem[],
): Promise<Differ | undefined> {
  const { run, before, baseline } = context;
  const kept = graph.descendantsOf(owners).map(({ object }) => object);
  await run.collectGarbage();
  const from = run.writes.length;
  try {
    for (const { kind, object } of owners)
      await run.admin.delete(kind, object.metadata, { propagationPolicy: "Orphan" });
  } catch (error) {
    if (isApiError(error) && /admission webhook .* denied/.test(error.message)) return undefined;
    throw error;
  }
  const gone = await finalized(run, owners);
  const meanwhile = await context.read();
  const deleted = deletions(kept, meanwhile, baseline);
  if (deleted.length > 0) {
    // A garbage collector that has yet to hear of a child lets its owner go, and then deletes it.
    const touched = run.writes.slice(from).some(({ kind }) => kept.some((each) => each.kind === kind));
    return touched ? () => deleted : undefined;
  }
  if (!gone) return (state) => deletions(kept, state, baseline);

  await run.backups.restore(owners, { restored: (item, made) => putBackStatus(run, item, made) });
  await run.invariants.resume();
  await recover(run);
  // What is not a child is for a finalizer to remove, outside the cluster too.
  const present = new Set(
    [...meanwhile.objects, ...owners.map(({ object }) => object)].map((each) => each.metadata.uid),
  );
  const removed = before.objects
    .filter(({ metadata }) => !present.has(metadata.uid))
    .map((each) => baseline.nameOf(each));
  const outside = baseline.changes({ ...before, objects: [] }, { ...meanwhile, objects: [] }).length > 0;
  const expectation = {
    before,
    kept,
    renewed: outside || removed.length > 0,
    excused: (object: KubeObject) => removed.includes(baseline.nameOf(object)),
  };
  return (state) => losses(expectation, outside ? { ...state, outside: before.outside } : state, baseline);
}

/** Removes every label of some children while the operator is away, and again while it watches. */
async function stripLabels(
  { run, before, baseline }: DataFaultContext,
  children: readonly BackupItem[],
): Promise<Differ | undefined> {
  const stripped = new Set<string>();
  const strip = async (): Promise<void> => {
    for (const { kind, object } of children.filter((each) => each.object.metadata.labels)) {
      const stripping = run.admin.patch(kind, object.metadata, { merge: { metadata: { labels: null } } });
      if (await ignoring(["Invalid", "Forbidden", "NotFound"], stripping)) stripped.add(baseline.nameOf(object));
    }
  };
  await run.suspend();
  await strip();
  await run.invariants.resume();
  await run.operator.start(run.operator.launchedWith);
  await recover(run);
  await run.invariants.pause();
  await strip();
  await run.invariants.resume();
  await recover(run);
  // Nobody puts back the labels of a child that is made once.
  const isLabel = (place: string): boolean =>
    stripped.has(place.split(": metadata.labels", 1)[0]!) && !stripped.has(place);
  return (state) => losses({ before, kept: before.objects }, state, baseline).filter(({ place }) => !isLabel(place));
}

/** Writes the status that the scenario wrote, as the controller that it stands in for would. */
async function putBackStatus(run: ScenarioRun, { kind, object }: BackupItem, made: KubeObject): Promise<void> {
  const own = [run.operator.manager.describe().operator.name, "kube-controller-manager"];
  const { status } = managedPart(object, (manager) => !own.includes(manager.split("/")[0]!));
  if (status === undefined) return;
  const current = (key: string, value: unknown): unknown => {
    if (key !== "observedGeneration" || typeof value !== "number" || !made.metadata.generation) return value;
    return made.metadata.generation - Number(value !== object.metadata.generation);
  };
  const merge = JSON.parse(JSON.stringify({ status }), current) as object;
  const through = object.metadata.managedFields?.some(({ subresource }) => subresource === "status");
  await ignoring(
    ["NotFound"],
    run.admin.patch(kind, made.metadata, { merge }, through ? { subresource: "status" } : {}),
  );
}

/** Lets the operator act on the last objects of a restore, while the events of their children are held back. */
async function waitWhileStale(run: ScenarioRun, graph: OwnerGraph): Promise<void> {
  for (const kind of new Set(graph.owners.map((owner) => owner.kind))) await run.quiet(kind);
  await run.quiet();
}

/** Waits for the garbage collector and the operator to let these go. Says whether they did. */
async function finalized(run: ScenarioRun, owners: readonly BackupItem[]): Promise<boolean> {
  const left = async (): Promise<KubeObject[]> => {
    const live = await Promise.all(owners.map(({ kind, object }) => run.admin.get(kind, object.metadata)));
    return live.filter((each) => each !== undefined);
  };
  const released = async (): Promise<boolean> =>
    (await left()).every(({ metadata }) => !metadata.finalizers?.includes("orphan"));
  await poll("the garbage collector has orphaned the children", released, { timeout: "1m" });
  for (const jump of [0, ...finalizing]) {
    run.clock.advance(jump);
    await recover(run);
    if ((await left()).length === 0) return true;
  }
  return false;
}

async function recover(run: ScenarioRun): Promise<void> {
  await run.settled();
  await run.retry();
}
