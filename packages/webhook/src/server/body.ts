import type { IncomingMessage } from "node:http";
import { BadRequest } from "../json/parse.ts";
import type { MemoryBudget } from "../review/memory.ts";

/** A body up to this size needs no budget: its connection costs as much. */
const freeBytes = 64 * 1024;
/** How often `check` is called, in milliseconds. */
export const checkInterval = 100;
/** For how many checks a caller may send nothing while others wait. Unlike time, they stop while we are blocked. */
const maxIdleChecks = 2000 / checkInterval;

/** Receives one request's body. A large one is not read until the budget has room for all of it. */
export class BodyReader {
  readonly #request: IncomingMessage;
  readonly #budget: MemoryBudget;
  readonly #maxBytes: number;
  readonly #deadline: number;
  #done: ((outcome: Buffer | BadRequest) => void) | undefined;
  #chunks: Buffer[] = [];
  #size = 0;
  /** Where a large body goes, from when the budget has granted it. */
  #store: Buffer<ArrayBuffer> | undefined;
  #waiting = false;
  #idleChecks = 0;

  /** `done` is called once, and never before this returns. Code 0 means that the caller left. */
  constructor(
    request: IncomingMessage,
    limits: { readonly budget: MemoryBudget; readonly maxBytes: number; readonly deadline: number },
    done: (outcome: Buffer | BadRequest) => void,
  ) {
    this.#request = request;
    this.#budget = limits.budget;
    this.#maxBytes = limits.maxBytes;
    this.#deadline = limits.deadline;
    this.#done = done;
    request.on("data", (chunk: Buffer) => this.#add(chunk));
    request.on("end", () => this.#waiting || this.#finish(this.#whole()));
    request.on("error", () => this.#finish(new BadRequest("the caller left", 0)));
  }

  /** Gives up on a body that is overdue. */
  check(now: number): void {
    const stalled = this.#store && ++this.#idleChecks > maxIdleChecks && this.#budget.contended;
    if (this.#waiting || !(stalled || now > this.#deadline)) return;
    this.#finish(new BadRequest("the body did not arrive in time", 408));
  }

  /** Frees the body at once, where the collector would let several pile up. It cannot be read afterwards. */
  release(): void {
    const store = this.#store;
    if (!store) return;
    const { length } = store;
    this.#store = undefined;
    store.buffer.transfer(0);
    this.#budget.release(length);
  }

  #add(chunk: Buffer): void {
    if (!this.#done) return;
    const at = this.#size;
    this.#size += chunk.length;
    if (this.#size > this.#maxBytes) return this.#finish(tooLarge(this.#maxBytes));
    if (this.#store) {
      chunk.copy(this.#store, at);
      this.#idleChecks = 0;
      return;
    }
    this.#chunks.push(chunk);
    if (this.#size > freeBytes && !this.#waiting) this.#reserve().catch((error: BadRequest) => this.#finish(error));
  }

  async #reserve(): Promise<void> {
    const length = Number(this.#request.headers["content-length"] ?? this.#maxBytes);
    this.#waiting = true;
    this.#request.pause();
    await this.#budget.acquire(length, this.#deadline);
    this.#waiting = false;
    if (!this.#done) return this.#budget.release(length);
    this.#store = Buffer.from(new ArrayBuffer(length));
    Buffer.concat(this.#chunks.splice(0)).copy(this.#store);
    if (this.#request.readableEnded) this.#finish(this.#whole());
    else this.#request.resume();
  }

  #whole(): Buffer {
    if (this.#store) return this.#store.subarray(0, this.#size);
    return this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks);
  }

  #finish(outcome: Buffer | BadRequest): void {
    const done = this.#done;
    this.#done = undefined;
    this.#chunks = [];
    // What is left of a refused body is discarded.
    this.#request.resume();
    done?.(outcome);
  }
}

/** The refusal of a body that is over a route's limit. */
export function tooLarge(maxBytes: number): BadRequest {
  const problem = `the body is larger than ${maxBytes / 2 ** 20} MiB`;
  return new BadRequest(`${problem}: list in smaller pages, or give the operator more memory`, 413);
}
