import { timestamp } from "@keelson/api";
import type { Condition, Fields } from "@keelson/api";
import { placeholderOf } from "../schema/placeholder-value.ts";
import { keeps, schemaOf } from "../schema/structural.ts";
import type { Schema } from "../schema/structural.ts";
import { field } from "../util/diff.ts";

const longestMessage = 32_768;

/** A condition as the installed schema takes it: with the fields that it keeps or requires, and a message that fits. */
export function fitCondition(
  condition: Condition,
  stored: Condition | undefined,
  schema: Schema,
  now: number,
): Condition {
  const fitted: Fields = Object.fromEntries(Object.entries(condition).filter(([key]) => keeps(schema, key)));
  const { minLength = 0, maxLength = longestMessage } = schemaOf(schema, "message") ?? {};
  if (typeof fitted.message === "string") {
    const message = fitted.message.length < minLength ? (condition.reason ?? condition.type) : fitted.message;
    fitted.message = message.slice(0, Math.min(maxLength, longestMessage)).toWellFormed();
  }
  for (const key of schema?.required ?? []) {
    if (fitted[key] !== undefined || key === "reason") continue;
    const node = schemaOf(schema, key);
    const kept = stored?.status === condition.status && key !== "message" ? field(stored, key) : undefined;
    fitted[key] = kept ?? (node?.format === "date-time" ? timestamp(now) : placeholderOf(node));
  }
  return fitted as unknown as Condition;
}
