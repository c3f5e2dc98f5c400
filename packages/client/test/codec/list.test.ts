import * as fc from "fast-check";
import { expect, test } from "vitest";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { tryParse } from "../../src/codec/json/encode.ts";
import { Slicer } from "../../src/codec/json/list.ts";

const opening = '{"metadata":{';
const lookalike = [{ metadata: {} }, { metadata: { name: "é😀" } }];
const item = fc.record(
  { metadata: fc.constant({}), spec: fc.oneof(fc.jsonValue(), fc.constantFrom(lookalike, JSON.stringify(lookalike))) },
  { noNullPrototype: true },
);

function read(text: string, chunkSize: number, sliceSize: number) {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, at) =>
    bytes.subarray(at * chunkSize, (at + 1) * chunkSize),
  );
  const slicer = new Slicer(opening, tryParse, sliceSize);
  return [...chunks.flatMap((chunk) => [...slicer.push(chunk)]), slicer.finish()?.items];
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
