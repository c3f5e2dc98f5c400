// The everyday names. Each subpath has the rest of its package.
export { z } from "zod";
export { field } from "@keelson/api/field";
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
} from "@keelson/api";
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
} from "@keelson/api";
export { isApiError } from "@keelson/client";
export { defineIndex } from "@keelson/cache";
export {
  childManager,
  configMapStore,
  crdsServed,
  defineOperator,
  gate,
  Manager,
  periodic,
  run,
} from "@keelson/manager";
export type { Gate, RunContext, Runnable } from "@keelson/manager";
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
} from "@keelson/builder";
export type { Context, ContextOf, Outcome, Owns, Reads, Writes } from "@keelson/builder";
export { certificates, deny, webhookServer } from "@keelson/webhook";
