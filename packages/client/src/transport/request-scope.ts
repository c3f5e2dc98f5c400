import type { Clock } from "@keelson/api";

/** The calls under way. However many share a signal it has one listener, and none once they have ended. */
export class Calls {
  readonly clock: Clock;
  readonly #all = new Set<Call>();
  readonly #bySignal = new Map<AbortSignal, Set<Call>>();
  readonly #onAbort = (event: Event): void => {
    const signal = event.target as AbortSignal;
    for (const call of this.#bySignal.get(signal) ?? []) call.stop("aborted", signal.reason);
  };

  constructor(clock: Clock) {
    this.clock = clock;
  }

  add(call: Call, signals: readonly AbortSignal[]): void {
    this.#all.add(call);
    for (const signal of signals) {
      const calls = this.#bySignal.get(signal);
      if (calls) calls.add(call);
      else {
        this.#bySignal.set(signal, new Set<Call>().add(call));
        signal.addEventListener("abort", this.#onAbort);
      }
    }
  }

  remove(call: Call, signals: readonly AbortSignal[]): void {
    this.#all.delete(call);
    for (const signal of signals) {
      const calls = this.#bySignal.get(signal);
      if (!calls?.delete(call) || calls.size > 0) continue;
      this.#bySignal.delete(signal);
      signal.removeEventListener("abort", this.#onAbort);
    }
  }

  close(): void {
    for (const call of this.#all) call.stop("closed");
  }
}

/** Why a call was stopped. */
export class Stop {
  readonly why: "aborted" | "closed" | "deadline";
  /** The signal's reason. */
  readonly reason: unknown;

  constructor(why: Stop["why"], reason: unknown) {
    this.why = why;
    this.reason = reason;
  }
}

/** The deadline and the signals of one call. It waits for one thing at a time, and must be ended. */
export class Call {
  stopped: Stop | undefined;
  /** Interrupts what the call is waiting for. */
  onStop: ((stop: Stop) => void) | undefined;
  readonly #calls: Calls;
  readonly #signals: readonly AbortSignal[];
  #deadline = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(calls: Calls, signals: readonly AbortSignal[], timeout: number) {
    for (const signal of signals) signal.throwIfAborted();
    this.#calls = calls;
    this.#signals = signals;
    calls.add(this, signals);
    this.limit(timeout);
  }

  /** Milliseconds until the deadline. */
  get remaining(): number {
    return this.#deadline - this.#calls.clock.monotonic();
  }

  /** Moves the deadline to `ms` from now. */
  limit(ms: number): void {
    const { clock } = this.#calls;
    this.#cancelTimer?.();
    this.#deadline = clock.monotonic() + ms;
    if (ms > 0) this.#cancelTimer = clock.after(ms, () => this.stop("deadline"));
    else this.stop("deadline");
  }

  stop(why: Stop["why"], reason?: unknown): void {
    if (this.stopped) return;
    this.stopped = new Stop(why, reason);
    this.onStop?.(this.stopped);
  }

  /** Throws the `Stop`, if there is one. */
  check(): void {
    if (this.stopped) throw this.stopped;
  }

  /** Waits for work that goes on even if this call is stopped. */
  wait<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      this.onStop = reject;
      this.check();
    });
  }

  async sleep(ms: number): Promise<void> {
    let cancel: (() => void) | undefined;
    try {
      await this.wait(new Promise<void>((resolve) => (cancel = this.#calls.clock.after(ms, resolve))));
    } finally {
      cancel?.();
    }
  }

  end(): void {
    this.onStop = undefined;
    this.#cancelTimer?.();
    this.#calls.remove(this, this.#signals);
  }
}
