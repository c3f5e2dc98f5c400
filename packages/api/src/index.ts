// What every other package shares: kinds, objects, selectors and declarations. It is apimachinery's part in Go.
//
// It does no I/O and imports no other package of keelson. This index loads neither zod nor the table of built-in kinds,
// which have entry points of their own.
//
// Read kind/kind.ts first. Each part imports only those below it:
//
//   field.ts        `@keelson/api/field`: zod schemas for what Kubernetes has and zod lacks.
//   kinds.ts        `@keelson/api/kinds`: the built-in kinds.
//   built-in/       Their generated table and types.
//   declarations/   What a runnable reads, writes and serves, and the RBAC rules that follow.
//   kind/           A kind as a value: `Kind`, `defineKind` and `dynamicKind`.
//   status/         Conditions, and whether a rollout is done.
//   meta/           What all objects have: metadata, keys, names, owners and label selectors.
//   values/         Durations, quantities and JSON.
//   util/           Nothing of Kubernetes: the clock, the logger, backoff, a token bucket, listeners and ways to wait.
export * from "./declarations/declarations.ts";
export * from "./declarations/rbac.ts";
export * from "./kind/define.ts";
export type { KindDefinition, PrinterColumn, Scope, VersionDefinition } from "./kind/definition.ts";
export * from "./kind/dynamic.ts";
export type * from "./kind/infer.ts";
export * from "./kind/kind.ts";
export * from "./kind/versions.ts";
export * from "./meta/managed-fields.ts";
export { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from "./meta/names.ts";
export * from "./meta/object.ts";
export * from "./meta/owners.ts";
export * from "./meta/selector.ts";
export * from "./status/conditions.ts";
export * from "./status/rollout.ts";
export * from "./util/abort.ts";
export * from "./util/backoff.ts";
export * from "./util/clock.ts";
export * from "./util/help.ts";
export * from "./util/listeners.ts";
export * from "./util/logger.ts";
export * from "./util/notifier.ts";
export * from "./util/pace.ts";
export * from "./util/tenant.ts";
export * from "./util/throttled-log.ts";
export * from "./util/token-bucket.ts";
export * from "./values/duration.ts";
export * from "./values/edit-distance.ts";
export * from "./values/json.ts";
export * from "./values/pattern-example.ts";
export * from "./values/quantity.ts";
