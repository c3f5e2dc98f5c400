import { backoffDelay, helpAt } from "@keelson/api";
import type { InformerDeps } from "./deps.ts";
import type { WatchError } from "./errors.ts";

const logLevels = { missing: "info", forbidden: "error", failing: "warn" } as const;

/** The delay, in milliseconds, after this many failures in a row. */
export function retryDelay(failures: number): number {
  return backoffDelay({ initial: 100, max: 10_000, jitter: [0.5, 1] }, failures - 1);
}

/** Whether a reflector is following the server. An error stays until the very step that failed has succeeded. */
export class WatchHealth {
  /** Failures since a watch last worked. A list does not reset it, since the watch after it may yet fail. */
  failures = 0;
  error: WatchError | undefined;
  /** What clears the error: a list, a watch that opens, or one that works. */
  clearedBy: "list" | "open" | "events" = "list";
  /** When the server last sent or accepted anything, by the monotonic clock. */
  lastContact: number;
  readonly #deps: InformerDeps;
  #logged = false;

  constructor(deps: InformerDeps) {
    this.#deps = deps;
    this.lastContact = deps.clock.monotonic();
  }

  report(error: WatchError): void {
    const { notifier, throttledLog } = this.#deps;
    this.error = error;
    notifier.notify();
    const help = error.state === "forbidden" ? helpAt("forbidden") : helpAt("cannot-list-or-watch");
    if (throttledLog.report(logLevels[error.state], error.state, error.error.message, help)) this.#logged = true;
  }

  onListed(): void {
    if (this.clearedBy === "list") this.error = undefined;
  }

  onWatchOpened(): void {
    if (this.clearedBy !== "events") this.error = undefined;
  }

  onWatchWorking(): void {
    this.failures = 0;
    this.error = undefined;
    if (this.#logged) this.#deps.log?.info("Watching again");
    this.#logged = false;
  }
}
