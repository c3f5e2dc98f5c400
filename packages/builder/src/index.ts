export { controller } from "./builder/builder.ts";
export type {
  ContextOf,
  ControllerBuilder,
  ControllerStart,
  ForOptions,
  OwnsOptions,
  WatchOptions,
} from "./builder/builder.ts";
export type { Context, Editable, ListQuery, Live, Owns, Permits, PermittedContext } from "./types/context.ts";
export type { Reads, StatusOf, Writes, WriteVerb } from "./types/context.ts";
export { stalled, waiting } from "./types/outcome.ts";
export type { Outcome } from "./types/outcome.ts";
export type { ControllerOptions, OwnershipKeys } from "./spec/spec.ts";
export { annotationsChanged, generationChanged, labelsChanged } from "./triggers/predicates.ts";
export type { Predicate } from "./triggers/predicates.ts";
export type {
  ActiveRunReport,
  ControllerReport,
  FightReport,
  ObjectReport,
  OrphanReport,
  RunReport,
  RunResult,
} from "./types/report.ts";
export { byIndex, byLabel, bySameName, every, toAll } from "./triggers/mappers.ts";
export type { Lookup, Mapper, Source, Target } from "./triggers/mappers.ts";
