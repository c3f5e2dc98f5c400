import type { Clock } from "@keelson/api";

/** The calls under way. However many share a signal it has one listener, and none once they have ended. */
export class ActiveRequests {
  readonly clock: Clock;
  readonly #all = new Set<RequestLifetime>();
  readonly #bySignal = new Map<AbortSignal, Set<RequestLifetime>>();
  readonly #onAbort = (event: Event): void => {
    const signal = event.target as AbortSignal;
    for (const scope of this.#bySignal.get(signal) ?? []) scope.cancel("aborted", signal.reason);
  };

  constructor(clock: Clock) {
    this.clock = clock;
  }

  add(scope: RequestLifetime, signals: readonly AbortSignal[]): void {
    this.#all.add(scope);
    for (const signal of signals) {
      const scopes = this.#bySignal.get(signal);
      if (scopes) scopes.add(scope);
      else {
        this.#bySignal.set(signal, new Set<RequestLifetime>().add(scope));
        signal.addEventListener("abort", this.#onAbort);
      }
    }
  }

  remove(scope: RequestLifetime, signals: readonly AbortSignal[]): void {
    this.#all.delete(scope);
    for (const signal of signals) {
      const scopes = this.#bySignal.get(signal);
      if (!scopes?.delete(scope) || scopes.size > 0) continue;
      this.#bySignal.delete(signal);
      signal.removeEventListener("abort", this.#onAbort);
    }
  }

  close(): void {
    for (const scope of this.#all) scope.cancel("closed");
  }
}

/** Why a call was cancelled. */
export class Cancellation {
  readonly why: "aborted" | "closed" | "deadline";
  /** The signal's reason. */
  readonly reason: unknown;

  constructor(why: Cancellation["why"], reason: unknown) {
    this.why = why;
    this.reason = reason;
  }
}

/** The deadline and the signals of one call. It waits for one thing at a time, and must be ended. */
export class RequestLifetime {
  cancelled: Cancellation | undefined;
  /** Interrupts what the call is waiting for. */
  onCancel: ((cancellation: Cancellation) => void) | undefined;
  readonly #active: ActiveRequests;
  readonly #signals: readonly AbortSignal[];
  #deadline = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(active: ActiveRequests, signals: readonly AbortSignal[], timeout: number) {
    for (const signal of signals) signal.throwIfAborted();
    this.#active = active;
    this.#signals = signals;
    active.add(this, signals);
    this.setDeadline(timeout);
  }

  /** Milliseconds until the deadline. */
  get remaining(): number {
    return this.#deadline - this.#active.clock.monotonic();
  }

  /** Moves the deadline to `ms` from now. */
  setDeadline(ms: number): void {
    const { clock } = this.#active;
    this.#cancelTimer?.();
    this.#deadline = clock.monotonic() + ms;
    if (ms > 0) this.#cancelTimer = clock.after(ms, () => this.cancel("deadline"));
    else this.cancel("deadline");
  }

  cancel(why: Cancellation["why"], reason?: unknown): void {
    if (this.cancelled) return;
    this.cancelled = new Cancellation(why, reason);
    this.onCancel?.(this.cancelled);
  }

  /** Throws the `Cancellation`, if there is one. */
  throwIfCancelled(): void {
    if (this.cancelled) throw this.cancelled;
  }

  /** Waits for work that goes on even if this call is cancelled. */
  wait<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      this.onCancel = reject;
      this.throwIfCancelled();
    });
  }

  async sleep(ms: number): Promise<void> {
    let cancel: (() => void) | undefined;
    try {
      await this.wait(new Promise<void>((resolve) => (cancel = this.#active.clock.after(ms, resolve))));
    } finally {
      cancel?.();
    }
  }

  end(): void {
    this.onCancel = undefined;
    this.#cancelTimer?.();
    this.#active.remove(this, this.#signals);
  }
}
