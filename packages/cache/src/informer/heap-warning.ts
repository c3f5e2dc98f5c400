import { helpAt } from "@keelson/api";
import type { KubeObject, ThrottledLog } from "@keelson/api";
import { sizeOf } from "../retention/spares.ts";

/** A heap below this is far from any limit that Node can run under. */
const smallHeap = 24 * 2 ** 20;
/** The heap is nearly full at this share of its limit, and a watch is the cause if the cache takes `cacheShare`. */
const fullShare = 0.7;
const cacheShare = 0.2;
/** What a container needs beside the heap. */
const outsideHeap = 64 * 2 ** 20;
const samples = 256;
/** In real time, as the heap grows. */
const checkEveryMs = 20;
/** In bytes a millisecond. A look at the heap is slow, so none is taken before it can have filled. */
const fastestGrowth = 2 ** 19;
const estimateEveryMs = 500;

/** The objects that one informer has in memory. */
export interface StoredObjects {
  readonly name: string;
  readonly count: number;
  readonly objects: Iterable<{ readonly object: KubeObject }>;
}

/** Names the watch that fills the heap, while there is still room to say so. */
export class HeapWarning {
  readonly #log: ThrottledLog;
  readonly #stored: () => StoredObjects[];
  #nextCheck = 0;
  #limit: number | undefined;

  constructor(log: ThrottledLog, stored: () => StoredObjects[]) {
    this.#log = log;
    this.#stored = stored;
  }

  /** Called for every object that is stored. */
  check(): void {
    const now = performance.now();
    if (now < this.#nextCheck) return;
    this.#nextCheck = now + checkEveryMs;
    const { heapUsed } = process.memoryUsage();
    if (heapUsed < smallHeap) return;
    const limit = (this.#limit ??= heapLimit());
    const room = limit * fullShare - heapUsed;
    if (room > 0) return void (this.#nextCheck += room / fastestGrowth);
    const sized = this.#stored().map((each) => ({ ...each, bytes: estimateBytes(each) }));
    const largest = sized.sort((a, b) => b.bytes - a.bytes)[0];
    this.#nextCheck = now + Math.min(estimateEveryMs, 20 * (performance.now() - now) + checkEveryMs);
    if (!largest || sized.reduce((sum, { bytes }) => sum + bytes, 0) < limit * cacheShare) return;
    const message =
      `Memory is running out: the heap holds ${mebibytes(heapUsed)} of ${mebibytes(limit)} MiB, and the largest watch ` +
      `is ${largest.name}, with ${largest.count} objects. Narrow its declaration, or the lists that read it, by ` +
      'namespace or labelSelector; keep less of each object with transform or cache: "metadata"; or give the ' +
      "operator more memory with keelson manifests --memory.";
    this.#log.report("warn", "heap", message, {
      watch: largest.name,
      objects: largest.count,
      ...helpAt("out-of-memory"),
    });
  }
}

/** How large the heap can get. V8's own figure includes its young generation, which holds nothing that lasts. */
function heapLimit(): number {
  const flags = [process.env.NODE_OPTIONS ?? "", ...process.execArgv].join(" ");
  const given = [...flags.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1];
  const heap = Number(given) * 2 ** 20 || process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit;
  return Math.min(heap, (process.constrainedMemory() || Infinity) - outsideHeap);
}

/** An estimate from objects at even intervals. */
export function estimateBytes({ count, objects }: StoredObjects): number {
  const step = Math.ceil(count / samples);
  let [at, bytes] = [0, 0];
  for (const { object } of objects) if (at++ % step === 0) bytes += sizeOf(object) * step;
  return bytes;
}

function mebibytes(bytes: number): number {
  return Math.round(bytes / 2 ** 20);
}
