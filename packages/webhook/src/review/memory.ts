import { getHeapStatistics } from "node:v8";
import { systemClock } from "@keelson/api";
import { BadRequest } from "../json/parse.ts";

const MiB = 2 ** 20;

/** What the reviews under way may hold together. A review takes from `bodies` first, so that none waits in a circle. */
export interface ReviewMemory {
  /** For their bytes as they were sent, which lie outside the heap. */
  readonly bodies: Budget;
  /** For what is parsed from them. */
  readonly heap: Budget;
}

/** Shares of the memory that this process has: 40 MiB and 48 MiB under the generated Deployment's 256Mi. */
export function reviewMemory(): ReviewMemory {
  const limit = Math.min(getHeapStatistics().heap_size_limit, (process.constrainedMemory() || Infinity) * 0.8) / MiB;
  const spare = Math.max(limit - 44, 32);
  return { bodies: new Budget(Math.floor(spare / 4) * MiB), heap: new Budget(Math.floor(spare * 0.3) * MiB) };
}

/** A number of bytes that requests borrow, and wait for if need be. */
export class Budget {
  readonly size: number;
  /** Oldest first. Each tries to take its share, and says whether it could. */
  readonly #waiting = new Set<() => boolean>();
  #taken = 0;

  constructor(size: number) {
    this.size = size;
  }

  /** Whether anyone is waiting. */
  get contended(): boolean {
    return this.#waiting.size > 0;
  }

  /** Takes `bytes` if they are free. A small request may overdraw a little, so that large ones never hold it up. */
  tryTake(bytes: number): boolean {
    if (this.#taken + bytes > (bytes <= MiB ? this.size * 1.125 : this.size)) return false;
    this.#taken += bytes;
    return true;
  }

  /** Takes `bytes` once they are free. Rejects with a 429 if that is not so by `deadline`, in monotonic time. */
  async take(bytes: number, deadline: number): Promise<void> {
    if (this.tryTake(bytes)) return;
    await new Promise<void>((resolve, reject) => {
      const attempt = (): boolean => {
        if (!this.tryTake(bytes)) return false;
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

  give(bytes: number): void {
    this.#taken -= bytes;
    for (const attempt of this.#waiting) if (attempt()) this.#waiting.delete(attempt);
  }
}
