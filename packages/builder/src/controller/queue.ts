import type { Clock } from "@keelson/api";

/** A fresh change goes before the `backlog` of start-up and resync. */
export type Priority = "fresh" | "backlog";

/** A key that is ready to run, with why and since when. */
export interface Item {
  readonly key: string;
  readonly cause: string;
  readonly priority: Priority;
  readonly since: number;
}

/** While both lanes hold keys, one turn in this many goes to the backlog, so that it cannot starve. */
const backlogTurn = 16;

/** First in, first out, in constant time. */
class Lane {
  #items: Item[] = [];
  #head = 0;
  /** Items that still count. One that was promoted stays in the array until it is reached. */
  size = 0;

  push(item: Item): void {
    this.#items.push(item);
    this.size++;
  }

  shift(): Item | undefined {
    if (this.#head > 1024 && this.#head * 2 > this.#items.length) {
      this.#items = this.#items.slice(this.#head);
      this.#head = 0;
    }
    return this.#head < this.#items.length ? this.#items[this.#head++] : undefined;
  }
}

/**
 * Holds a waiting key once and never hands one out twice at once. A key added while it runs is run once more
 * afterwards. Of a key's timers the earliest wins, and taking the key cancels it: each run asks anew.
 */
export class Queue {
  readonly #clock: Clock;
  readonly #onReady: () => void;
  readonly #lanes = { fresh: new Lane(), backlog: new Lane() };
  readonly #waiting = new Map<string, Item>();
  /** Each running key, and what was added for it meanwhile. */
  readonly #running = new Map<string, Item | undefined>();
  readonly #timers = new Map<string, { readonly due: number; readonly cancel: () => void }>();
  #turn = 0;

  /** `onReady` is called whenever a key becomes ready to take. */
  constructor(clock: Clock, onReady: () => void) {
    this.#clock = clock;
    this.#onReady = onReady;
  }

  add(key: string, cause: string, priority: Priority): void {
    const running = this.#running.has(key);
    const earlier = running ? this.#running.get(key) : this.#waiting.get(key);
    if (earlier && (earlier.priority === "fresh" || priority === "backlog")) return;
    const item = { key, cause, priority, since: earlier?.since ?? this.#clock.monotonic() };
    if (running) return void this.#running.set(key, item);
    if (earlier) this.#lanes.backlog.size--;
    this.#enqueue(item);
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
  take(): Item | undefined {
    const { fresh, backlog } = this.#lanes;
    const lane = fresh.size === 0 || (backlog.size > 0 && ++this.#turn % backlogTurn === 0) ? backlog : fresh;
    for (let item = lane.shift(); item; item = lane.shift()) {
      if (this.#waiting.get(item.key) !== item) continue;
      lane.size--;
      this.#waiting.delete(item.key);
      this.#running.set(item.key, undefined);
      this.#cancelTimer(item.key);
      return item;
    }
    return undefined;
  }

  /** Ends a key's run. If it was added meanwhile, it is ready again after `pause`. */
  done(key: string, pause = 0): void {
    const again = this.#running.get(key);
    this.#running.delete(key);
    if (again && pause > 0) this.addAfter(key, pause, again.cause, again.priority);
    else if (again) this.#enqueue(again);
  }

  /** Where a key is: running, ready, due in so many milliseconds, or nowhere. */
  stateOf(key: string): "running" | "queued" | number | undefined {
    if (this.#running.has(key)) return "running";
    if (this.#waiting.has(key)) return "queued";
    const timer = this.#timers.get(key);
    return timer && timer.due - this.#clock.monotonic();
  }

  /** How many keys can be taken. */
  get ready(): number {
    return this.#waiting.size;
  }

  get counts(): Record<Priority | "running" | "delayed", number> {
    const { fresh, backlog } = this.#lanes;
    return { fresh: fresh.size, backlog: backlog.size, running: this.#running.size, delayed: this.#timers.size };
  }

  cancelTimers(): void {
    for (const timer of this.#timers.values()) timer.cancel();
    this.#timers.clear();
  }

  #enqueue(item: Item): void {
    this.#waiting.set(item.key, item);
    this.#lanes[item.priority].push(item);
    this.#onReady();
  }

  #cancelTimer(key: string): void {
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
  }
}
