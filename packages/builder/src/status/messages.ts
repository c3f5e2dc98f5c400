import type { Fields } from "@keelson/api";
import { mapMembers } from "../util/diff.ts";

/** The fields that hold prose, such as `message`, `lastError` and `warnings`. Any other may be data, and must stay exact. */
const messageKey = /(?:^(?:message|error|warning)|Message|Error|Warning)s?$/;

/** A status with its messages redacted, at any depth. One that `stored` has too may be another writer's. */
export function redactMessages(status: Fields, stored: Fields, redact: (text: string) => string): Fields {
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
function mapMessages(value: unknown, change: (message: string) => string, isMessage = false): unknown {
  if (typeof value === "string") return isMessage ? change(value) : value;
  const mapped = mapMembers(value, (member, key) =>
    mapMessages(member, change, key === undefined ? isMessage : messageKey.test(key)),
  );
  if (mapped === value || !Array.isArray(value)) return mapped;
  // Code that adds a message unless the list has it cannot find its redacted form, and would add it at each reconcile.
  return (mapped as unknown[]).filter((item, at) => Object.is(item, value[at]) || !value.includes(item));
}
