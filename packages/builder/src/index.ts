// Controllers: the chain that describes one, the loop that runs it, and the context that its function gets.
// Read controller/controller.ts first, for the loop, and then reconcile/reconcile.ts, for one reconcile.
// The code often calls a reconcile a "run". Each folder imports only from those below it.
//
//   testing.ts    `@keelson/builder/testing`: one reconcile in memory, for `callReconcile`. An operator never loads it
//   builder/      The chain, which only collects a spec
//   managed/      `manage`: a resource outside the cluster, made of steps and a note
//   stateful/     `generatedSecret` and `runJob`, which are plain functions of `ctx`
//   controller/   The loop: work queue, rate limits, workers and timeouts. start.ts puts everything together
//   reconcile/    One reconcile from top to bottom: the finalizer, the call of the user's function, and `ctx`
//   steps/        `ctx.step`: a call to something outside the cluster
//   sharding/     Which keys are ours (`KeyAssignment`), and how an object passes to another process
//   status/       The status and its conditions, written once at the end of a reconcile
//   children/     `ctx.apply`, `create`, `prune` and `delete` of children; when an apply can be skipped
//   ownership/    Whose child an object is; reclaiming after a restore; garbage collection without a reference
//   objects/      All that a reconcile does to a cluster (`ObjectAccess`), and over it tracked reads, writes and notes
//   runnables/    The runnables of `ctx.keep`
//   schema/       What the installed CRDs can store
//   triggers/     From events to keys: watches, predicates, mappers, sources, dependencies, our own writes
//   state/        What one reconcile has read, asked for and is waiting in; its result
//   observe/      Metrics, traces, history, hot loops and orphans (`ReconcileObserver`). It listens, and decides nothing
//   spec/         What a chain has said, its options, and the RBAC that follows from it
//   types/        The public types, keys, and the marks that are stored on children
//   util/         Diffs, field sets and an LRU map
export { controller } from "./builder/builder.ts";
export type {
  ContextOf,
  ControllerBuilder,
  ControllerStart,
  ForOptions,
  OwnsOptions,
  WatchOptions,
} from "./builder/builder.ts";
export type { ControllerOptions } from "./spec/options.ts";
export { generatedSecret } from "./stateful/generated-secret.ts";
export type { GeneratedSecret } from "./stateful/generated-secret.ts";
export { runJob } from "./stateful/run-job.ts";
export { byIndex, byLabel, bySameName, toAll } from "./triggers/mappers.ts";
export { annotationsChanged, generationChanged, labelsChanged } from "./triggers/predicates.ts";
export { every } from "./triggers/sources.ts";
export type { Context, Editable, ListQuery, Live, Owns, Permits, PermittedContext } from "./types/context.ts";
export type { ApplyOptions, Reads, StatusOf, Writes, WriteVerb } from "./types/context.ts";
export type * from "./types/managed.ts";
export type { OwnershipKeys } from "./types/marks.ts";
export { stalled, waiting, WaitingError } from "./types/outcome.ts";
export type { Outcome } from "./types/outcome.ts";
export type {
  ActiveRunReport,
  ChildReport,
  ControllerReport,
  FightReport,
  ObjectDetail,
  ObjectReport,
  OrphanReport,
  RunReport,
  RunResult,
  StepReport,
} from "./types/report.ts";
export type { StepFunction, StepOptions } from "./types/step.ts";
export type { Lookup, Mapper, Predicate, Source, Target } from "./types/triggers.ts";
