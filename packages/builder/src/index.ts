export { controller } from "./builder.ts";
export type {
  ContextOf,
  ControllerBuilder,
  ControllerStart,
  ForOptions,
  OwnsOptions,
  WatchOptions,
} from "./builder.ts";
export type { Context, Editable, ListQuery, Live, Owns, Permits, PermittedContext } from "./context.ts";
export type { Reads, StatusOf, Writes, WriteVerb } from "./context.ts";
export { stalled, waiting } from "./outcome.ts";
export type { Outcome } from "./outcome.ts";
export type { ControllerOptions, OwnershipKeys } from "./plan.ts";
export { annotationsChanged, generationChanged, labelsChanged } from "./predicates.ts";
export type { Predicate } from "./predicates.ts";
export type {
  ActiveRunReport,
  ControllerReport,
  FightReport,
  ObjectReport,
  OrphanReport,
  RunReport,
  RunResult,
} from "./report.ts";
export { byIndex, byLabel, bySameName, every, toAll } from "./triggers.ts";
export type { Lookup, Mapper, Source, Target } from "./triggers.ts";
