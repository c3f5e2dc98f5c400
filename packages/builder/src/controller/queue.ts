import type { Clock } from "@keelson/api";
import type { Priority, ReconcileRequest } from "../types/triggers.ts";

/** While both priorities have keys, one turn in this many goes to the low one, so that it cannot starve. */
const lowTurn = 16;

/**
 * Holds a waiting key once and never hands one out twice at once. A key added while it is out comes once more
 * afterwards. Of a key's timers the earliest wins, and taking the key cancels it: each reconcile asks anew.
 */
export class WorkQueue {
  readonly #clock: Clock;
  readonly #onReady: () => void;
  /** The keys that can be taken, in order of arrival. */
  readonly #ready = { normal: new Map<string, ReconcileRequest>(), low: new Map<string, ReconcileRequest>() };
  /** Each is at the first entry of its map. A new iterator would have to skip all that have been deleted. */
  readonly #heads = { normal: this.#ready.normal.values(), low: this.#ready.low.values() };
  /** Each running key, and what was added for it meanwhile. */
  readonly #running = new Map<string, ReconcileRequest | undefined>();
  readonly #timers = new Map<string, { readonly due: number; readonly cancel: () => void }>();
  #turn = 0;

  /** `onReady` is called whenever a key becomes ready to take. */
  constructor(clock: Clock, onReady: () => void) {
    this.#clock = clock;
    this.#onReady = onReady;
  }

  add(key: string, cause: string, priority: Priority): void {
    const { normal, low } = this.#ready;
    const running = this.#running.has(key);
    const earlier = running ? this.#running.get(key) : (normal.get(key) ?? low.get(key));
    if (earlier && (earlier.priority === "normal" || priority === "low")) return;
    const request = { key, cause, priority, since: earlier?.since ?? this.#clock.monotonic() };
    if (running) return void this.#running.set(key, request);
    if (earlier) low.delete(key);
    this.#push(request);
  }

  addAfter(key: string, ms: number, cause: string, priority: Priority): void {
    if (ms <= 0) return this.add(key, cause, priority);
    const due = this.#clock.monotonic() + ms;
    if ((this.#timers.get(key)?.due ?? Infinity) <= due) return;
    this.#cancelTimer(key);
    const cancel = this.#clock.after(ms, () => {
      this.#timers.delete(key);
      this.add(key, cause, priority);
    });
    this.#timers.set(key, { due, cancel });
  }

  /** The next key, which counts as running until `done`. */
  take(): ReconcileRequest | undefined {
    const { normal, low } = this.#ready;
    const priority = normal.size === 0 || (low.size > 0 && ++this.#turn % lowTurn === 0) ? "low" : "normal";
    if (this.#ready[priority].size === 0) return undefined;
    const request = this.#heads[priority].next().value!;
    this.#ready[priority].delete(request.key);
    this.#running.set(request.key, undefined);
    this.#cancelTimer(request.key);
    return request;
  }

  /** Ends a key's reconcile. If it was added meanwhile, it is ready again after `pause`. */
  done(key: string, pause = 0): void {
    const again = this.#running.get(key);
    this.#running.delete(key);
    if (again && pause > 0) this.addAfter(key, pause, again.cause, again.priority);
    else if (again) this.#push(again);
  }

  /** Where a key is: running, ready, due in so many milliseconds, or nowhere. */
  stateOf(key: string): "running" | "queued" | number | undefined {
    if (this.#running.has(key)) return "running";
    if (this.#ready.normal.has(key) || this.#ready.low.has(key)) return "queued";
    const timer = this.#timers.get(key);
    return timer && timer.due - this.#clock.monotonic();
  }

  /** How many keys can be taken. */
  get ready(): number {
    return this.#ready.normal.size + this.#ready.low.size;
  }

  get counts(): Record<Priority | "running" | "delayed", number> {
    const { normal, low } = this.#ready;
    return { normal: normal.size, low: low.size, running: this.#running.size, delayed: this.#timers.size };
  }

  /** The keys that are ready or on a timer. */
  *keys(): Generator<string> {
    for (const map of [this.#ready.normal, this.#ready.low, this.#timers]) yield* map.keys();
  }

  /** Takes out a key that is not running, with its timer. */
  delete(key: string): void {
    this.#ready.normal.delete(key);
    this.#ready.low.delete(key);
    this.#cancelTimer(key);
  }

  cancelTimers(): void {
    for (const timer of this.#timers.values()) timer.cancel();
    this.#timers.clear();
  }

  #push(request: ReconcileRequest): void {
    const ready = this.#ready[request.priority];
    if (ready.size === 0) this.#heads[request.priority] = ready.values();
    ready.set(request.key, request);
    this.#onReady();
  }

  #cancelTimer(key: string): void {
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
  }
}
