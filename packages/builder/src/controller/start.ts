// Puts a controller together for one execution of its runnable, starts what feeds it, and takes it apart again.
import { jittered, sleep } from "@keelson/api";
import type { RunContext } from "@keelson/manager";
import { clusterAccess } from "../objects/cluster-access.ts";
import { ChangedFields } from "../observe/changed-fields.ts";
import { ReconcileHistory } from "../observe/history.ts";
import { HotLoopDetector } from "../observe/hot-loop.ts";
import { controllerMetrics } from "../observe/metrics.ts";
import { Orphans } from "../observe/orphans.ts";
import { ReconcileTraces } from "../observe/traces.ts";
import { Ownership } from "../ownership/ownership.ts";
import { DynamicRunnables } from "../runnables/registry.ts";
import { Schemas } from "../schema/schemas.ts";
import { assignBySelector } from "../sharding/by-selector.ts";
import { Claims } from "../sharding/claims.ts";
import { reportUnknownShards } from "../sharding/unknown-shards.ts";
import { settingsOf } from "../spec/options.ts";
import type { ControllerSpec, Handler } from "../spec/spec.ts";
import { Dependencies } from "../triggers/dependencies.ts";
import { DynamicWatches } from "../triggers/dynamic-watches.ts";
import { OwnWrites } from "../triggers/own-writes.ts";
import { runSource } from "../triggers/sources.ts";
import { Watches } from "../triggers/watches.ts";
import type { Enqueue } from "../types/triggers.ts";
import { Controller } from "./controller.ts";
import { controllerReport, isBusy, loadOf, objectReport, whyStuck } from "./inspect.ts";
import { KeyCollector } from "./key-collector.ts";
import { viewObjects } from "./object-view.ts";

/** Runs the controller that a spec describes, until it is told to stop and its reconciles have ended. */
export async function runController(spec: ControllerSpec, handler: Handler, context: RunContext): Promise<void> {
  const { operator, manager, clock, log, signal, forceSignal } = context;
  let started = false;
  // Before the first await, or a manager would seem settled while the imports load.
  context.expose({ busy: () => !started, inspect: () => undefined });
  const spread = context.shareKeys && (await import("../sharding/by-bucket.ts"));
  const settings = settingsOf(spec.name, spec.options);
  const confinement =
    context.cache.namespaces &&
    new (await import("../sharding/by-namespace.ts")).NamespaceConfinement(spec, context, {
      enqueue: (key, trigger) => enqueue(key, trigger),
      dropLost: () => controller.dropLost(),
    });
  const ownership = new Ownership(spec, settings.ownership, operator, (name) => manager.has(name));
  const dependencies = new Dependencies();
  const ownWrites = new OwnWrites();
  const enqueue: Enqueue = (key, trigger) => controller.enqueue(key, trigger);
  const watches = new Watches(spec, context, { owners: ownership, dependencies, ownWrites, enqueue });
  const dynamic = new DynamicWatches(context, watches.onEvent.bind(watches), () => metrics.counts.discoveryErrors++);
  const everywhere = clusterAccess(context, watches.all, dynamic);
  const access = confinement?.access(everywhere, ownership.keys.uidLabel) ?? everywhere;
  const schemas = new Schemas(spec, context, access);
  const metrics = controllerMetrics(context.metrics, context.name, () => loadOf(controller));
  const claims = Claims.of(spec, context, metrics);
  const bySelector = assignBySelector(claims);
  const byNamespace = confinement?.assignment(bySelector) ?? bySelector;
  const byBucket = spread?.assignByBucket(byNamespace, context);
  const assignment = byBucket ?? byNamespace;
  const runnables = new DynamicRunnables(
    { manager, clock, log, signal, enqueue, exclusive: byBucket?.exclusive },
    spec.name,
  );
  const orphans = new Orphans(log, metrics);
  const sinks = {
    metrics,
    orphans,
    history: new ReconcileHistory(),
    hotLoops: new HotLoopDetector(clock),
    changedFields: new ChangedFields(clock),
    traces: context.tracer && new ReconcileTraces(context.tracer, context.name),
    reportsCondition: spec.reports?.type !== undefined,
  };
  const deps = { spec, settings, handler, access, assignment, ownership, dependencies, ownWrites, schemas, runnables };
  const controller: Controller = new Controller(context, deps, sinks);

  const isInUse = (key: string): boolean => controller.queue.stateOf(key) !== undefined || runnables.has(key);
  const collector = spec.primary ? undefined : new KeyCollector(dependencies, watches, signal, isInUse);
  controller.onDone = (key, ended) => collector?.onReconciled(key, ended?.result === "waiting");

  const force = (): void => controller.workers.abort(forceSignal.reason);
  forceSignal.addEventListener("abort", force);
  const objects = viewObjects(controller, watches, context);
  context.expose({
    objects,
    busy: () => watches.busy || isBusy(controller),
    stuck: () => whyStuck(controller),
    inspect: (subject) => (subject ? objectReport(controller, watches, subject) : controllerReport(controller)),
  });
  try {
    await watches.start();
    confinement?.start(watches);
    if (watches.primary) claims?.start(watches.primary, enqueue);
    const onMoved = watches.primary && reportUnknownShards(context, watches.primary, (key) => assignment.owns(key));
    await watches.enqueueEach(watches.keysAtStart(), { cause: "start-up", priority: "low" });
    byBucket?.start({ controller, watches, dynamic, claims, onMoved });
    started = true;
    // A source that ignores the signal must not hold up the stop, so none is waited for.
    for (const source of spec.sources) {
      void runSource(source, context, watches.onSourceTarget.bind(watches), () => metrics.counts.sourceErrors++);
    }
    for (;;) {
      await sleep(clock, jittered(settings.resync, [0.9, 1.1]), signal);
      if (signal.aborted) break;
      await collector?.collect();
      await watches.enqueueEach(watches.eachKey(), { cause: "resync", priority: "low" });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await controller.drain();
    forceSignal.removeEventListener("abort", force);
    dependencies.clear();
    objects.close();
    metrics.close();
    await runnables.close();
  }
}
