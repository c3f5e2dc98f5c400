import { deepEqual, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import { isPlain, pointerStep } from "./stringify.ts";

/** One operation of the JSON Patch that a mutating webhook answers with. */
export type PatchOperation =
  | { readonly op: "add" | "replace"; readonly path: string; readonly value: unknown }
  | { readonly op: "remove"; readonly path: string };

/** Beyond this many pairs of items, a changed stretch of an array is compared by position. */
const maxPairs = 250_000;

/** The patch that turns the JSON value `before` into `after`. As in JSON, a field that is `undefined` is absent. */
export function diff(before: unknown, after: unknown): PatchOperation[] {
  const differ = new Differ();
  differ.values(before, after);
  return differ.patch;
}

class Differ {
  readonly patch: PatchOperation[] = [];
  // Pointers are spelt out only for what changed.
  readonly #steps: (string | number)[] = [];

  values(before: unknown, after: unknown): void {
    if (Array.isArray(before) && Array.isArray(after)) this.#arrays(before, after);
    else if (isFields(before) && isFields(after) && isPlain(after)) this.#objects(before, after);
    else if (before !== after) this.patch.push({ op: "replace", path: this.#pointer(), value: after });
  }

  #child(step: string | number, before: unknown, after: unknown): void {
    if (before === after) return;
    this.#steps.push(step);
    this.values(before, after);
    this.#steps.pop();
  }

  #objects(before: Fields, after: Fields): void {
    const oldKeys = Object.keys(before);
    const newKeys = Object.keys(after);
    // A draft keeps its keys in order, so most are matched without a look-up.
    let same = 0;
    while (same < oldKeys.length && oldKeys[same] === newKeys[same]) same++;
    for (let index = 0; index < oldKeys.length; index++) {
      const key = oldKeys[index]!;
      const value = index < same || Object.hasOwn(after, key) ? after[key] : undefined;
      if (value === undefined) this.patch.push({ op: "remove", path: this.#pointer(key) });
      else this.#child(key, before[key], value);
    }
    for (let index = same; index < newKeys.length; index++) {
      const key = newKeys[index]!;
      if (after[key] === undefined || Object.hasOwn(before, key)) continue;
      this.patch.push({ op: "add", path: this.#pointer(key), value: after[key] });
    }
  }

  #arrays(before: unknown[], after: unknown[]): void {
    let from = 0;
    let to = 0;
    for (; from < before.length && to < after.length && corresponds(before[from], after[to]); from++, to++) {
      this.#child(to, before[from], after[to] ?? null);
    }
    if (from === before.length && to === after.length) return;

    for (const [nextFrom, nextTo] of [...align(before, after, from), [before.length, after.length] as const]) {
      for (; from < nextFrom && to < nextTo; from++, to++) this.#child(to, before[from], after[to] ?? null);
      for (; from < nextFrom; from++) this.patch.push({ op: "remove", path: this.#pointer(to) });
      for (; to < nextTo; to++) this.patch.push({ op: "add", path: this.#pointer(to), value: after[to] ?? null });
      if (from < before.length) this.#child(to, before[from++], after[to++] ?? null);
    }
  }

  #pointer(last?: string | number): string {
    let pointer = "";
    for (const step of this.#steps) pointer += pointerStep(step);
    return last === undefined ? pointer : pointer + pointerStep(last);
  }
}

/** Whether two items are one item, perhaps edited. Kubernetes' lists are mostly keyed by `name`. */
function corresponds(before: unknown, after: unknown): boolean {
  if (isFields(before) && typeof before.name === "string") return isFields(after) && before.name === after.name;
  return deepEqual(before, after);
}

/** The positions, from `start` on, of the most items that correspond and keep their order. */
function align(before: unknown[], after: unknown[], start: number): (readonly [number, number])[] {
  let rows = before.length - start;
  let columns = after.length - start;
  const tail: [number, number][] = [];
  while (rows > 0 && columns > 0 && corresponds(before[start + rows - 1], after[start + columns - 1])) {
    tail.push([start + --rows, start + --columns]);
  }
  tail.reverse();
  if (rows === 0 || columns === 0 || rows * columns > maxPairs) return tail;

  // Each cell holds the fewest edits from there on, doubled, plus 1 if its two items correspond.
  const width = columns + 1;
  const table = new Uint32Array((rows + 1) * width);
  const edits = (row: number, column: number): number => table[row * width + column]! >>> 1;
  for (let row = rows; row >= 0; row--) {
    for (let column = columns; column >= 0; column--) {
      let cell = (rows - row + columns - column) * 2;
      if (row < rows && column < columns) {
        const diagonal = edits(row + 1, column + 1);
        cell = corresponds(before[start + row], after[start + column])
          ? diagonal * 2 + 1
          : (1 + Math.min(diagonal, edits(row + 1, column), edits(row, column + 1))) * 2;
      }
      table[row * width + column] = cell;
    }
  }
  const pairs: [number, number][] = [];
  for (let row = 0, column = 0; row < rows && column < columns;) {
    const left = edits(row, column) - 1;
    if (table[row * width + column]! & 1) pairs.push([start + row++, start + column++]);
    else if (edits(row + 1, column) === left) row++;
    else if (edits(row, column + 1) === left) column++;
    else [row, column] = [row + 1, column + 1];
  }
  return pairs.concat(tail);
}
