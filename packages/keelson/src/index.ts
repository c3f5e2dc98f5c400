// The everyday names. Each subpath has the rest of its package.
export { z } from "zod";
export { field } from "../../api/src/field.ts";
export {
  conditionSet,
  controllerOf,
  defineKind,
  digest,
  dynamicKind,
  findCondition,
  formatKey,
  isKind,
  matchesSelector,
  ownerReference,
  ownNamespace,
  parseDuration,
  parseQuantity,
  rolledOut,
  setCondition,
} from "../../api/src/index.ts";
export type {
  Condition,
  Duration,
  InputMeta,
  InputOf,
  Kind,
  NamespacedMeta,
  ObjectMeta,
  KubeObject,
  ObjectKey,
  ObjectOf,
} from "../../api/src/index.ts";
export { isApiError } from "../../client/src/index.ts";
export { defineIndex } from "../../cache/src/index.ts";
export {
  childManager,
  configMapStore,
  crdsServed,
  defineOperator,
  gate,
  Manager,
  periodic,
  run,
} from "../../manager/src/index.ts";
export type { Gate, RunContext, Runnable } from "../../manager/src/index.ts";
export {
  annotationsChanged,
  byIndex,
  byLabel,
  bySameName,
  controller,
  every,
  generationChanged,
  labelsChanged,
  stalled,
  toAll,
  waiting,
} from "../../builder/src/index.ts";
export type { Context, ContextOf, Outcome, Owns, Reads, Writes } from "../../builder/src/index.ts";
export { certificates, deny, webhookServer } from "../../webhook/src/index.ts";
