import type { Fields } from "@keelson/api";
import { isInexact, maxDepth, type ExactNumbers } from "./parse.ts";

/** One step of a JSON Pointer. */
export function pointerStep(key: string | number): string {
  return typeof key === "number" || !/[~/]/.test(key)
    ? `/${key}`
    : `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

/** Throws, naming the place below `pointer`, if a handler's value is one that JSON would lose or round. */
export function assertWritable(value: unknown, pointer: string, exact: ExactNumbers | undefined): void {
  const steps: (string | number)[] = [];
  const problem = findProblem(value, steps, exact);
  if (problem) throw new Error(`${pointer}${steps.slice(0, 20).map(pointerStep).join("")} ${problem}`);
}

function findProblem(value: unknown, steps: (string | number)[], exact: ExactNumbers | undefined): string | undefined {
  if (typeof value === "string" || typeof value === "boolean" || value == null) return undefined;
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return `is ${value}, which JSON cannot hold`;
    return isInexact(value) && !exact?.has(value) ? "is an integer beyond 2^53, which would be rounded" : undefined;
  }
  if (typeof value !== "object") return `is a ${typeof value}, which JSON cannot hold`;
  if (!Array.isArray(value) && !isPlain(value)) {
    const type = Object.prototype.toString.call(value).slice(8, -1);
    if (type !== "Object") return `is a ${type}, not plain JSON`;
  }
  if (steps.length > maxDepth) return "contains itself, or nests too deeply";
  for (const key of Object.keys(value)) {
    steps.push(key);
    const problem = findProblem((value as Fields)[key], steps, exact);
    if (problem) return problem;
    steps.pop();
  }
  return undefined;
}

/** Whether an object is what a literal or `JSON.parse` makes. */
export function isPlain(value: object): boolean {
  return Object.getPrototypeOf(value) === Object.prototype;
}

/** `JSON.stringify`, with large numbers written as they were received. */
export function stringify(value: unknown, exact: ExactNumbers | undefined): string {
  if (!exact) return JSON.stringify(value);
  const { rawJSON } = JSON as unknown as { rawJSON: (text: string) => unknown };
  return JSON.stringify(value, (_key, part: unknown) => {
    const literal = typeof part === "number" ? exact.get(part) : undefined;
    return literal === undefined ? part : rawJSON(literal);
  });
}
