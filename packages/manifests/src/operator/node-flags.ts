import { parseQuantity } from "@keelson/api";

/** The memory limit of an operator's container, unless another is chosen. */
export const defaultMemory = "256Mi";

/** What Node needs outside its heap, in MiB: code, buffers and the young generation. */
export const overhead = 64;
/** The most of the limit that the heap may take. */
export const heapShare = 0.75;

/**
 * The flags that Node runs an operator with, in the generated Deployment, the scaffold's image and the benchmarks.
 * Given the container's memory limit, they also size the heap, so that V8 collects before the kernel kills.
 *
 * @example
 * ```ts
 * const command = ["node", ...nodeFlags("512Mi"), "src/main.ts"];
 * ```
 */
export function nodeFlags(memoryLimit?: string): string[] {
  const flags = [
    // V8 would grow the young generation to several times this during the first list, and keep it.
    "--max-semi-space-size=4",
    // Where CPU is short, four threads that mark the heap leave the event loop a fifth of it.
    "--v8-pool-size=1",
  ];
  if (memoryLimit === undefined) return flags;
  const limit = parseQuantity(memoryLimit) / 2 ** 20;
  return [...flags, `--max-old-space-size=${Math.floor(Math.min(limit * heapShare, limit - overhead))}`];
}
