// The objects that controllers serve, as the live page lists them. They are walked on request, and nothing is kept.
import { paced } from "@keelson/api";
import type { ObjectState, ObjectSummary, ObjectView } from "../runnable/objects.ts";
import { redactText } from "./redact.ts";

const pageSize = 100;
const longestMessage = 300;

/** Which objects to list. */
export interface ObjectQuery {
  /** Words that must all occur in the name, kind, reason or message, in any case. */
  readonly search?: string;
  readonly state?: string;
  readonly controller?: string;
  /** The `order` of the last row of the page before. */
  readonly after?: string;
}

/** One object in a list. */
export interface ObjectRow extends ObjectSummary {
  readonly controller: string;
  readonly kind?: string;
  /** Rows are sorted by this text: the longest unready first, then the paused, then the ready by name. */
  readonly order: string;
}

/** One page of the objects that match. */
export interface ObjectPage {
  /** Of those that match all but the query's `state`. */
  readonly counts: Partial<Record<ObjectState, number>>;
  readonly rows: readonly ObjectRow[];
  /** How many match from the first row on. */
  readonly remaining: number;
}

/** Walks every view in slices, and keeps only the rows of one page. */
export async function listObjects(
  views: ReadonlyMap<string, ObjectView>,
  { search = "", state, controller: only, after = "" }: ObjectQuery,
  signal: AbortSignal,
): Promise<ObjectPage> {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const counts: ObjectPage["counts"] = {};
  let rows: ObjectRow[] = [];
  let remaining = 0;
  /** Nothing from here on can be on the page. */
  let bound: string | undefined;
  const trim = (): void => {
    rows = rows.sort((a, b) => (a.order < b.order ? -1 : 1)).slice(0, pageSize);
    bound = rows[pageSize - 1]?.order;
  };
  for (const [controller, view] of views) {
    if (only !== undefined && only !== controller) continue;
    await paced(view.each(), signal, (object) => {
      if (!object) return;
      if (words.length > 0) {
        const { key, reason = "", message = "" } = object;
        const text = `${view.kind ?? controller} ${key} ${reason} ${message.slice(0, longestMessage)}`.toLowerCase();
        if (!words.every((word) => text.includes(word))) return;
      }
      counts[object.state] = (counts[object.state] ?? 0) + 1;
      if (state !== undefined && state !== object.state) return;
      const order = `${rankOf(object)} ${object.key} ${controller}`;
      if (order <= after) return;
      remaining++;
      if (bound !== undefined && order > bound) return;
      if (rows.push({ ...object, controller, kind: view.kind, order }) >= 2 * pageSize) trim();
    });
  }
  trim();
  const shown = rows.map(({ reason, message, ...row }) => ({
    ...row,
    reason: reason && redactText(reason).slice(0, longestMessage),
    message: message && redactText(message).slice(0, longestMessage),
  }));
  return { counts, rows: shown, remaining };
}

function rankOf({ state, since = 0 }: ObjectSummary): string {
  if (state === "ready") return "2";
  return state === "paused" ? "1" : `0${String(Math.max(0, Math.floor(since))).padStart(15, "0")}`;
}
