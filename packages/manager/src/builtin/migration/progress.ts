// How far a kind's migration has come, kept in its CRD's condition `Migrated`. A condition holds only for the generation
// that its message names, so whatever changes the CRD's spec makes the migration begin again.
import { findCondition, timestamp } from "@keelson/api";
import type { CustomResourceDefinition, CustomResourceDefinitionCondition } from "@keelson/api/kinds";

const type = "Migrated";
const position = /^(.*) \(generation (\d+)(?:, resourceVersion (\S+))?\)$/s;

/** The state of one migration. */
export interface Progress {
  readonly phase: "Waiting" | "Migrating" | "Blocked" | "Migrated";
  readonly message: string;
  /** When the phase began, in milliseconds since the epoch. */
  readonly began: number;
  /** Every object with a later resourceVersion was written in the storage version. */
  readonly cutoff?: string;
}

/** What is recorded for the CRD as it is now, if anything. */
export function progressOf({ metadata, status }: CustomResourceDefinition): Progress | undefined {
  const condition = findCondition(status?.conditions ?? undefined, type);
  const [, message = "", generation, cutoff] = position.exec(condition?.message ?? "") ?? [];
  if (!condition || Number(generation) !== metadata.generation) return undefined;
  const began = Date.parse(condition.lastTransitionTime ?? "") || 0;
  return { phase: condition.reason as Progress["phase"], message, began, cutoff };
}

/** The CRD's conditions, with this progress. */
export function conditionsWith(
  { metadata, status }: CustomResourceDefinition,
  { phase, message, began, cutoff }: Progress,
): CustomResourceDefinitionCondition[] {
  const condition = {
    type,
    status: phase === "Migrated" ? "True" : "False",
    reason: phase,
    message: `${message} (generation ${metadata.generation}${cutoff ? `, resourceVersion ${cutoff}` : ""})`,
    lastTransitionTime: timestamp(began),
  };
  return [...(status?.conditions ?? []).filter((each) => each.type !== type), condition];
}

/** The versions, other than the storage version, that objects may still be stored in. */
export function formerVersions({ spec, status }: CustomResourceDefinition): string[] {
  return (status?.storedVersions ?? []).filter((name) => name !== spec.versions.find(({ storage }) => storage)?.name);
}

/** Why a live CRD cannot yet do without its unserved versions. `undefined` once it can. */
export function migrationPending(crd: CustomResourceDefinition): string | undefined {
  const progress = progressOf(crd);
  if (progress?.phase === "Migrated" && formerVersions(crd).length === 0) return undefined;
  return (
    progress?.message ??
    "no operator has begun to migrate it. One must be running that defines all its versions and watches every namespace"
  );
}
