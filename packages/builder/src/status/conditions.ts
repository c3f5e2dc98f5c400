import { timestamp } from "@keelson/api";
import type { Condition, Fields } from "@keelson/api";
import { placeholderOf } from "../schema/placeholder-value.ts";
import { keeps, schemaOf } from "../schema/structural.ts";
import type { Schema } from "../schema/structural.ts";
import { field, mapMembers } from "../util/diff.ts";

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

/**
 * A status with the messages of its conditions redacted, at any depth. One that `stored` has too may be another
 * writer's.
 */
export function redactConditions(status: Fields, stored: Fields, redact: (text: string) => string): Fields {
  let known: Set<string> | undefined;
  return mapMessages(status, (message) => {
    const clean = redact(message);
    if (clean === message) return message;
    if (!known) {
      const messages = (known = new Set());
      mapMessages(stored, (each) => (messages.add(each), each));
    }
    return known.has(message) ? message : clean;
  }) as Fields;
}

/** Copies only the parts that change. */
function mapMessages(value: unknown, change: (message: string) => string, inConditions = false): unknown {
  return mapMembers(value, (member, key) => {
    if (inConditions && key === "message" && typeof member === "string") return change(member);
    return mapMessages(member, change, key === undefined ? inConditions : key === "conditions");
  });
}
