import { isFields } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import type { ReconcileState } from "../state/state.ts";
import { describe } from "../types/keys.ts";
import { field } from "../util/diff.ts";

/** What the server takes in another form, or leaves to another endpoint. */
const notEchoed = new Set(["metadata", "stringData", "status"]);

/**
 * Tells of the fields that the server accepted and did not store, as it does for a feature that is switched off. The
 * write has happened, and a webhook may have meant it, so the reconcile goes on.
 */
export function warnOfUnstored(
  state: ReconcileState,
  kind: Kind,
  sent: object,
  reply: KubeObject,
  part?: "status",
): void {
  const fields: string[] = [];
  for (const key of Object.keys(sent)) {
    if (key === part || !notEchoed.has(key)) findUnstored(field(sent, key), field(reply, key), key, fields);
  }
  if (fields.length === 0) return;
  const message =
    `The server did not store ${fields.slice(0, 10).join(", ")} of ${describe(kind, reply.metadata)}. ` +
    "A feature gate may be off, a webhook may remove it, or the version that is stored may lack it";
  state.log.warn({ fields }, message);
  state.env.events.warning(reply, "FieldDropped", message);
}

function findUnstored(sent: unknown, stored: unknown, path: string, found: string[]): void {
  if (stored === undefined) {
    if (!isZero(sent)) found.push(path);
  } else if (isFields(sent) && isFields(stored)) {
    for (const key of Object.keys(sent)) {
      if (sent[key] !== field(stored, key)) findUnstored(sent[key], field(stored, key), `${path}.${key}`, found);
    }
  } else if (Array.isArray(sent) && Array.isArray(stored)) {
    for (const [at, item] of sent.entries()) {
      // Others may have added items, or changed their order.
      const name = field(item, "name");
      const same = name === undefined ? [] : stored.filter((each) => field(each, "name") === name);
      const match: unknown = same.length === 1 ? same[0] : sent.length === 1 && stored.length === 1 && stored[0];
      if (match) findUnstored(item, match, `${path}[${at}]`, found);
    }
  }
}

/** Go leaves these out of JSON. */
function isZero(value: unknown): boolean {
  return !value || (typeof value === "object" && Object.values(value).every(isZero));
}
