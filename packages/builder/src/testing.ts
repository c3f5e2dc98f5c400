// `@keelson/builder/testing`: what `callReconcile` needs of the builder's insides. A running operator never loads it.
export { normalize } from "./children/normalize.ts";
export { HarnessOnlyError } from "./memory/access.ts";
export type { ObjectStore } from "./memory/access.ts";
export { partsOf, reconcileInMemory } from "./memory/reconcile.ts";
export type { MemoryReconcile } from "./memory/reconcile.ts";
export { asStored } from "./schema/structural.ts";
export { finalizerNames, needsFinalizer } from "./spec/spec.ts";
export type { ReconcileEnv } from "./types/env.ts";
export { mergePatch } from "./util/diff.ts";
