// The entry points of the one installable package. Each file here is a subpath, and holds nothing but re-exports.
//
//   keelson                The everyday names: this file
//   keelson/kinds          Kubernetes' built-in kinds
//   keelson/api, /client, /cache, /manager, /builder, /webhook
//                          The rest of each runtime package
//   keelson/manifests, /testing, /controlplane
//                          Tools, which no other entry point loads
//
// A name is public if, and only if, a file here exports it. What a package exports only for the packages above it is
// left out, and so is a member whose comment marks it as internal. docs/api/ is written from the doc comments of
// the public API, and `hack/test` fails when the two differ.
//
// In the workspace `keelson` resolves to these sources. hack/lib/build.js compiles them into dist/ for an install.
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
  generatedSecret,
  generationChanged,
  labelsChanged,
  runJob,
  stalled,
  toAll,
  waiting,
} from "@keelson/builder";
export type { Context, ContextOf, Outcome, Owns, Reads, Writes } from "@keelson/builder";
export { certificates, deny, webhookServer } from "@keelson/webhook";
