import * as fc from "fast-check";
import { expect, test } from "vitest";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { slicesOf } from "../support.ts";

const lookalike = [{ metadata: {} }, { metadata: { name: "é😀" } }];
const item = fc.record(
  { metadata: fc.constant({}), spec: fc.oneof(fc.jsonValue(), fc.constantFrom(lookalike, JSON.stringify(lookalike))) },
  { noNullPrototype: true },
);

function read(text: string, chunkSize: number, sliceSize: number) {
  const bytes = Buffer.from(`{"items":[${text}`);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, at) =>
    bytes.subarray(at * chunkSize, (at + 1) * chunkSize),
  );
  return slicesOf(chunks, sliceSize).map((slice) => slice?.items);
}

test("slices hold every item once, whatever looks like an item inside one, and a cut list is refused", async () => {
  const size = fc.integer({ min: 1, max: 200 });
  await fc.assert(
    fc.property(fc.array(item, { minLength: 1 }), size, size, fc.nat(), (items, chunkSize, sliceSize, lost) => {
      const rest = `${JSON.stringify(items).slice(1)}}`;
      expect(JSON.stringify(read(`${rest}\n`, chunkSize, sliceSize).flat())).toBe(JSON.stringify(items));
      expect(read(rest.slice(0, lost % rest.length), chunkSize, sliceSize).at(-1)).toBeUndefined();
    }),
    { seed: seeded().seed, numRuns: rounds(300, 30_000) },
  );
});

test("a long list comes in small slices", () => {
  const items = Array.from({ length: 1000 }, () => ({ metadata: {}, spec: lookalike }));
  const slices = read(`${JSON.stringify(items).slice(1)}}`, 16_384, 500);
  expect(Math.max(...slices.map((slice) => slice!.length))).toBeLessThan(items.length / 4);
});

const managedFields = Array.from({ length: 9 }, () => ({ apiVersion: "a/v1", fieldsType: "FieldsV1" }));
const custom = Array.from({ length: 300 }, () => ({ apiVersion: "a/v1", kind: "A", metadata: { managedFields } }));
const metadata = { resourceVersion: "7", continue: 'é"items":[' };

test.each([
  ["a custom kind", JSON.stringify({ apiVersion: "a/v1", items: custom, kind: "AList", metadata }), false],
  ["indented text", JSON.stringify({ kind: "AList", metadata, items: custom }, undefined, 2), true],
])("a list of %s comes in small slices, with its metadata as soon as that is read", (_, text, early) => {
  const slices = slicesOf([Buffer.from(text)], 2000);
  expect(slices.flatMap((slice) => slice!.items)).toEqual(custom);
  expect(Math.max(...slices.map((slice) => slice!.items.length))).toBeLessThan(10);
  expect([slices[0]!.metadata, slices.at(-1)!.metadata]).toEqual([early ? metadata : undefined, metadata]);
});

test("a list whose items begin in different ways is sliced all the same", () => {
  const items = [{ metadata: {} }, ...Array.from({ length: 400 }, () => ({ data: "x".repeat(10_000), metadata: {} }))];
  const counts = slicesOf([Buffer.from(JSON.stringify({ items }))], 2 ** 15).map((slice) => slice!.items.length);
  expect(counts.reduce((sum, count) => sum + count)).toBe(items.length);
  expect(counts.length).toBeGreaterThan(10);
});

test("a list with a malformed item is refused", () => {
  const text = JSON.stringify({ items: custom, metadata }).replace('"A"', "A");
  expect(slicesOf([Buffer.from(text)], 2000)).toEqual([undefined]);
});
