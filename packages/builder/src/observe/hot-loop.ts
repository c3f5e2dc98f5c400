import { digest } from "@keelson/api";
import type { Clock, KubeObject } from "@keelson/api";
import type { FightReport } from "../types/report.ts";
import { differences } from "../util/diff.ts";
import { lruMap } from "../util/lru.ts";
import { content } from "./changed-fields.ts";

const windowMs = 60_000;
/** Writes of a value that the field has been given before: someone keeps undoing them. */
const mostRepeats = 5;
/** Writes of any value: it is made anew by each reconcile, as a timestamp is. */
const mostChanges = 30;
/** Most objects are written once or twice, and are not worth comparing. */
const freeWrites = 2;
const mostFields = 50;
const mostReports = 20;

interface Window {
  readonly opened: number;
  writes: number;
  reported: boolean;
  fields?: Map<string, { changes: number; readonly values: Set<string> }>;
}

/** Notices an object whose same fields are written again and again. */
export class HotLoopDetector {
  readonly #clock: Clock;
  readonly #windows = lruMap<Window>(4000);
  readonly #reports = lruMap<FightReport>(mostReports);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get reports(): FightReport[] {
    return [...this.#reports.values()].reverse();
  }

  /** Takes note of a write. Gives a report when it shows a hot loop, at most once a minute for an object. */
  recordWrite(object: string, before: KubeObject | undefined, after: KubeObject): FightReport | undefined {
    const now = this.#clock.monotonic();
    let window = this.#windows.get(object);
    if (!window || now - window.opened > windowMs) {
      if (window && !window.reported) this.#reports.delete(object);
      window = { opened: now, writes: 0, reported: false };
      this.#windows.set(object, window);
    }
    if (++window.writes <= freeWrites || window.reported) return undefined;

    const fields = (window.fields ??= new Map());
    const changed: Iterable<[string, unknown]> = before
      ? differences(content(before), content(after))
      : [["(the whole object)", true]];
    for (const [path, value] of changed) {
      if (!fields.has(path) && fields.size >= mostFields) continue;
      const seen = fields.get(path) ?? { changes: 0, values: new Set<string>() };
      fields.set(path, seen);
      seen.changes++;
      seen.values.add(digest(value ?? null));
    }
    const flipping = [...fields]
      .filter(([, { changes, values }]) => changes >= mostChanges || changes - values.size >= mostRepeats)
      .map(([path]) => path);
    if (flipping.length === 0) return undefined;

    window.reported = true;
    window.fields = undefined;
    const report = { object, fields: flipping };
    this.#reports.set(object, report);
    return report;
  }
}
