// Bounds the memory that reviews hold, so that no burst of large ones can end the process.
//
// - Whoever acquires bytes releases them exactly once, however the request ends.
// - Nobody waits beyond the request's deadline.
import { getHeapStatistics } from "node:v8";
import { systemClock } from "@keelson/api";
import { BadRequest } from "../json/parse.ts";

const MiB = 2 ** 20;

/** What the reviews under way may hold together. A review acquires `bodies` first, so that none deadlock. */
export interface ReviewMemory {
  /** For their bytes as they were sent, which lie outside the heap. */
  readonly bodies: MemoryBudget;
  /** For what is parsed from them. */
  readonly heap: MemoryBudget;
}

/** Shares of the memory that this process has: 40 MiB and 48 MiB under the generated Deployment's 256Mi. */
export function reviewMemory(): ReviewMemory {
  const limit = Math.min(getHeapStatistics().heap_size_limit, (process.constrainedMemory() || Infinity) * 0.8) / MiB;
  const spare = Math.max(limit - 44, 32);
  return {
    bodies: new MemoryBudget(Math.floor(spare / 4) * MiB),
    heap: new MemoryBudget(Math.floor(spare * 0.3) * MiB),
  };
}

/** A weighted semaphore of bytes. */
export class MemoryBudget {
  readonly size: number;
  /** Oldest first. Each tries to acquire its share, and says whether it could. */
  readonly #waiting = new Set<() => boolean>();
  #acquired = 0;

  constructor(size: number) {
    this.size = size;
  }

  /** Whether anyone is waiting. */
  get contended(): boolean {
    return this.#waiting.size > 0;
  }

  /** Acquires `bytes` if they are free. A small request may exceed the size a little, so that large ones never hold it up. */
  tryAcquire(bytes: number): boolean {
    if (this.#acquired + bytes > (bytes <= MiB ? this.size * 1.125 : this.size)) return false;
    this.#acquired += bytes;
    return true;
  }

  /** Acquires `bytes` once they are free. Rejects with a 429 if that is not so by `deadline`, in monotonic time. */
  async acquire(bytes: number, deadline: number): Promise<void> {
    if (this.tryAcquire(bytes)) return;
    await new Promise<void>((resolve, reject) => {
      const attempt = (): boolean => {
        if (!this.tryAcquire(bytes)) return false;
        cancel();
        resolve();
        return true;
      };
      const cancel = systemClock.after(deadline - systemClock.monotonic(), () => {
        this.#waiting.delete(attempt);
        reject(new BadRequest("other reviews held the memory until the deadline: give the operator more memory", 429));
      });
      this.#waiting.add(attempt);
    });
  }

  release(bytes: number): void {
    this.#acquired -= bytes;
    for (const attempt of this.#waiting) if (attempt()) this.#waiting.delete(attempt);
  }
}
