// A CRD that requires a status field refuses a status that has only conditions. Such a field gets a placeholder, which
// a condition lists, so that no reconcile takes it for a value.
import { deepEqual, findCondition, timestamp } from "@keelson/api";
import type { Condition, Fields } from "@keelson/api";
import { placeholderOf } from "../schema/placeholder-value.ts";
import { asStored, schemaOf } from "../schema/structural.ts";
import type { Schema } from "../schema/structural.ts";
import { field } from "../util/diff.ts";
import { fitCondition } from "./conditions.ts";
import { conditionsOf } from "./draft.ts";

const marker = "StatusIncomplete";
const preamble = "The CRD requires these fields, which have no value yet and hold placeholders: ";

/** A stored status as it was meant: without placeholders and their condition. */
export function withoutPlaceholders(status: Fields): Fields {
  const condition = findCondition(conditionsOf(status), marker);
  if (!condition?.message?.startsWith(preamble)) return status;
  let listed: unknown;
  try {
    listed = JSON.parse(condition.message.slice(preamble.length));
  } catch {
    return status;
  }
  const real = Object.entries(status).filter(([key, value]) => !deepEqual(value, field(listed, key)));
  return { ...Object.fromEntries(real), conditions: conditionsOf(status).filter((each) => each !== condition) };
}

/** The fields that the schema requires, and neither the status nor a default gives. */
export function missingFrom(status: Fields, schema: Schema): string[] {
  return (schema?.required ?? []).filter((key) => {
    const [value, node] = [field(status, key), schemaOf(schema, key)];
    return (value === undefined || (value === null && !node?.nullable)) && node?.default === undefined;
  });
}

/** The status with a placeholder in each field that it lacks, if it has conditions to tell. */
export function withPlaceholders(status: Fields, stored: Fields, schema: Schema, now: number): Fields {
  const missing = missingFrom(status, schema);
  if (missing.length === 0 || conditionsOf(status).length === 0) return status;
  // A rule that compares with the old value could keep the real one out for good.
  const rules = [schema?.["x-kubernetes-validations"], missing.map((key) => schemaOf(schema, key))];
  if (JSON.stringify(rules).includes("oldSelf")) return status;
  const placeholders = Object.fromEntries(
    missing.map((key) => {
      const node = schemaOf(schema, key);
      return [key, asStored(node, placeholderOf(node), undefined, true)];
    }),
  );
  const before = findCondition(conditionsOf(stored), marker);
  const condition: Condition = {
    type: marker,
    status: "True",
    reason: "Placeholders",
    message: preamble + JSON.stringify(placeholders),
    lastTransitionTime: before?.lastTransitionTime ?? timestamp(now),
  };
  const fitted = fitCondition(condition, before, schemaOf(schema, "conditions")?.items, now);
  if (fitted.message !== condition.message) return status;
  return { ...status, ...placeholders, conditions: [...conditionsOf(status), fitted] };
}
