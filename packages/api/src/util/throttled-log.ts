import type { Logger } from "./logger.ts";
import type { Clock } from "./clock.ts";

const repeatAfter = 60_000;

/** Logs each topic at most once a minute, with a count of the lines left out. Topics must be few: none is forgotten. */
export class ThrottledLog {
  readonly #log: Logger | undefined;
  readonly #clock: Clock;
  readonly #topics = new Map<string, { at: number; omitted: number }>();

  constructor(log: Logger | undefined, clock: Clock) {
    this.#log = log;
    this.#clock = clock;
  }

  /** Gives whether the line was written. */
  report(level: "info" | "warn" | "error", topic: string, message: string, fields: object = {}): boolean {
    const at = this.#clock.monotonic();
    const last = this.#topics.get(topic);
    if (last && at - last.at < repeatAfter) {
      last.omitted++;
      return false;
    }
    this.#topics.set(topic, { at, omitted: 0 });
    this.#log?.[level](last?.omitted ? { ...fields, omitted: last.omitted } : fields, message);
    return true;
  }

  /** Says that a topic's trouble is over, so that its return is logged at once. */
  reset(topic: string): void {
    this.#topics.delete(topic);
  }
}
