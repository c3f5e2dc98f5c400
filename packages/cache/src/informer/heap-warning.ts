import type { KubeObject } from "@keelson/api";
import type { Complaints } from "../reflector/errors.ts";
import { sizeOf } from "../retention/spares.ts";

/** A heap below this is far from any limit that Node can run under. */
const smallHeap = 24 * 2 ** 20;
/** The heap is nearly full at this share of its limit, and a watch is to blame if the cache takes `cacheShare`. */
const fullShare = 0.7;
const cacheShare = 0.2;
/** What a container needs beside the heap. */
const outsideHeap = 64 * 2 ** 20;
const samples = 256;
/** In real time, as the heap grows. */
const lookEveryMs = 20;
const weighEveryMs = 500;

/** The objects that one watch holds. */
export interface Holdings {
  readonly name: string;
  readonly count: number;
  readonly objects: Iterable<{ readonly object: KubeObject }>;
}

/** Names the watch that fills the heap, while there is still room to say so. */
export class HeapWarning {
  readonly #complaints: Complaints;
  readonly #holdings: () => Holdings[];
  #nextLook = 0;
  #limit: number | undefined;

  constructor(complaints: Complaints, holdings: () => Holdings[]) {
    this.#complaints = complaints;
    this.#holdings = holdings;
  }

  /** Called for every object that is stored. */
  check(): void {
    const now = performance.now();
    if (now < this.#nextLook) return;
    this.#nextLook = now + lookEveryMs;
    const { heapUsed } = process.memoryUsage();
    if (heapUsed < smallHeap) return;
    const limit = (this.#limit ??= heapLimit());
    if (heapUsed < limit * fullShare) return;
    const weighed = this.#holdings().map((each) => ({ ...each, bytes: weigh(each) }));
    const largest = weighed.sort((a, b) => b.bytes - a.bytes)[0];
    this.#nextLook = now + Math.min(weighEveryMs, 20 * (performance.now() - now) + lookEveryMs);
    if (!largest || weighed.reduce((sum, { bytes }) => sum + bytes, 0) < limit * cacheShare) return;
    const message =
      `Memory is running out: the heap holds ${mebibytes(heapUsed)} of ${mebibytes(limit)} MiB, and the largest watch ` +
      `is ${largest.name}, with ${largest.count} objects. Narrow its declaration, or the lists that read it, by ` +
      'namespace or labelSelector; keep less of each object with transform or cache: "metadata"; or give the ' +
      "operator more memory with keelson manifests --memory.";
    this.#complaints.report("warn", "heap", message, { watch: largest.name, objects: largest.count });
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
function weigh({ count, objects }: Holdings): number {
  const step = Math.ceil(count / samples);
  let [at, bytes] = [0, 0];
  for (const { object } of objects) if (at++ % step === 0) bytes += sizeOf(object) * step;
  return bytes;
}

function mebibytes(bytes: number): number {
  return Math.round(bytes / 2 ** 20);
}
