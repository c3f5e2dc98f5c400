import { sleep, unlessAborted } from "@keelson/api";
import { describeScope } from "../scope/scope.ts";
import type { InformerDeps } from "./deps.ts";
import { classifyWatchError } from "./errors.ts";
import { waitUntilFresh } from "./freshness.ts";
import { retryDelay } from "./health.ts";

/** How long records of writes that no event will clear are kept before the server is asked. */
const overlayCheckDelay = 10_000;

/** What a barrier needs of the reflector. */
interface Relister {
  readonly isListDue: boolean;
  relist(): void;
}

/**
 * The consistent-read barrier behind `catchUp`: it finds out when a store has everything written before a request.
 *
 * A list that began after the request shows that. Otherwise the barrier compares the store with the server, once for
 * all who wait, and asks for a list where that fails. Requests and proofs are dated by the overlay's sequence numbers.
 */
export class Barrier {
  readonly #deps: InformerDeps;
  readonly #reflector: Relister;
  /** The store has every write before this. */
  #freshAsOf = 0;
  /** The latest request. */
  #requestedAt = 0;
  /** Set while comparisons run. */
  #serving: AbortController | undefined;
  #cancelOverlayCheck: (() => void) | undefined;

  constructor(deps: InformerDeps, reflector: Relister) {
    this.#deps = deps;
    this.#reflector = reflector;
  }

  /** Asks for a proof as of now. Gives a function that says whether it has come, which the notifier announces. */
  request(): () => boolean {
    const sequence = (this.#requestedAt = this.#deps.overlay.nextSequence());
    void this.serve();
    return () => this.#freshAsOf > sequence;
  }

  wasRequestedAfter(sequence: number): boolean {
    return this.#requestedAt > sequence;
  }

  /** Records that a list or comparison that began at `sequence` has succeeded. */
  markFresh(sequence: number): void {
    this.#freshAsOf = Math.max(this.#freshAsOf, sequence);
    this.#deps.notifier.notify();
    this.scheduleOverlayCheck();
  }

  /** Makes a request later, if the overlay then still has records that only a proof will clear. */
  scheduleOverlayCheck(): void {
    const { overlay, clock } = this.#deps;
    if (!overlay.needsCheck) return;
    this.#cancelOverlayCheck ??= clock.after(overlayCheckDelay, () => {
      this.#cancelOverlayCheck = undefined;
      if (overlay.needsCheck) this.request();
    });
  }

  /** Compares until no request is open, unless that is being done already or a list is due. */
  async serve(): Promise<void> {
    const { scope, overlay, clock, pacer, throttledLog, stopped } = this.#deps;
    const needed = (): boolean => !stopped.aborted && !this.#reflector.isListDue && this.#requestedAt > this.#freshAsOf;
    if (this.#serving || !needed()) return;
    const { signal } = (this.#serving = new AbortController());
    // Callers of the same turn share the first round.
    await Promise.resolve();
    for (let failures = 0; needed() && !signal.aborted;) {
      const sequence = overlay.nextSequence();
      try {
        const fresh = pacer.compare(scope, () => waitUntilFresh(this.#deps, signal), signal);
        if (await unlessAborted(fresh, signal)) this.markFresh(sequence);
        else this.#reflector.relist();
      } catch (err) {
        if (signal.aborted) break;
        throttledLog.report("warn", "barrier", `Cannot tell whether ${describeScope(scope)} is up to date`, { err });
        // The reflector's own list finds out what is wrong, and reports it.
        if (classifyWatchError(scope, "list", err).state !== "failing" || ++failures > 3) this.#reflector.relist();
        else await sleep(clock, retryDelay(failures), signal);
      }
    }
    this.#serving = undefined;
    void this.serve();
  }

  /** Ends the comparison that is running, because the store is about to be replaced. */
  interrupt(): void {
    this.#serving?.abort();
  }

  stop(): void {
    this.interrupt();
    this.#cancelOverlayCheck?.();
  }
}
