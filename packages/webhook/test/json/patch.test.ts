import * as fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { expect, test } from "vitest";
import { copy } from "@keelson/api";
import { rounds, seeded, type Random } from "@keelson/controlplane/test/support";
import { diff } from "../../src/json/patch.ts";
import { parseBody } from "../../src/json/parse.ts";
import { Snapshot } from "../../src/json/snapshot.ts";
import { stringify } from "../../src/json/stringify.ts";

const key = fc.constantFrom("a", "b", "name", "", "0", "-", "a/b~c", "~1", "constructor", "toString", "é");
const { value: json } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, 0, 1, "x", "y", "z"),
    fc.array(tie("value"), { maxLength: 6 }),
    fc.dictionary(key, tie("value"), { maxKeys: 4, noNullPrototype: true }),
  ),
}));

function edit(node: any, value: unknown, random: Random): void {
  const keys = Object.keys(node);
  const chosen = keys.length > 0 ? random.pick(keys) : "a";
  if (keys.length > 0 && node[chosen] && typeof node[chosen] === "object" && random.next() < 0.7) {
    return edit(node[chosen], value, random);
  }
  const at = random.int(0, keys.length);
  const edits: (() => unknown)[] = Array.isArray(node)
    ? [() => node.splice(at, 0, value), () => node.splice(at, 1), () => node.reverse(), () => (node[at] = undefined)]
    : [
        () => (node[chosen] = value),
        () => delete node[chosen],
        () => (node[chosen] = undefined),
        () => (node["x/"] = value),
        () => (node.twin = node[chosen]),
      ];
  random.pick(edits)();
}

test("for any object and edit, another library turns the patch into the edited object", async () => {
  const random = seeded();
  await fc.assert(
    fc.property(json, fc.array(json, { maxLength: 5 }), json, (spec, values, other) => {
      const before = { spec };
      const edited = copy(before);
      const snapshot = new Snapshot(edited);
      expect(snapshot.original()).toBe(edited);
      for (const value of values) edit(edited, copy(value), random);
      expect(JSON.stringify(snapshot.original())).toBe(JSON.stringify(before));
      for (const after of [edited, { spec: other }]) {
        const patch = JSON.parse(JSON.stringify(diff(snapshot.original(), after)));
        const { newDocument } = jsonPatch.applyPatch(copy(before), patch, false, true, false);
        expect(digestible(newDocument)).toBe(digestible(after));
      }
      expect(diff(before, copy(before))).toEqual([]);
    }),
    { seed: random.seed, numRuns: rounds(500, 100_000) },
  );
});

function digestible(value: unknown): string {
  const sorted = (_key: string, part: any) =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return JSON.stringify(value, sorted);
}

test("an item put at the front of a list is one operation, though its neighbours were edited too", () => {
  const before = [{ name: "a", big: 1 }, { name: "b" }, { name: "c" }];
  expect(diff(before, [{ name: "new" }, { name: "a", big: 2 }, { name: "c" }])).toEqual([
    { op: "add", path: "/0", value: { name: "new" } },
    { op: "replace", path: "/1/big", value: 2 },
    { op: "remove", path: "/2" },
  ]);
  const long = Array.from({ length: 50_000 }, (_, index) => index);
  expect(diff(long, [-1, ...long])).toEqual([{ op: "add", path: "/0", value: -1 }]);
});

test("__proto__ is a key like any other", () => {
  const before = JSON.parse('{"a":{"__proto__":{"x":1}},"b":{"__proto__":1},"c":{}}');
  const after = JSON.parse('{"a":{"__proto__":{"x":2}},"b":{},"c":{"__proto__":{}}}');
  expect(diff(before, after)).toEqual([
    { op: "replace", path: "/a/__proto__/x", value: 2 },
    { op: "remove", path: "/b/__proto__" },
    { op: "add", path: "/c/__proto__", value: {} },
  ]);
  const text = JSON.stringify(before);
  const snapshot = new Snapshot(before);
  before.a.__proto__.x = 2;
  delete before.b.__proto__;
  expect(JSON.stringify(snapshot.original())).toBe(text);
});

test("integers of any size keep their digits, their identity and their order", async () => {
  const near = fc
    .bigInt(-9n, 9n)
    .chain((step) => fc.constantFrom(2n ** 53n + step, 2n ** 63n + step, -(2n ** 63n) + step));
  await fc.assert(
    fc.property(fc.array(fc.oneof(near, fc.bigInt(-(2n ** 64n), 2n ** 64n))), (integers) => {
      const text = `[${integers.join()}]`;
      const { value, exact } = parseBody(Buffer.from(text));
      expect(stringify(value, exact)).toBe(text);
      const sorted = integers.toSorted((a, b) => (a < b ? -1 : 1));
      expect(
        stringify(
          (value as number[]).toSorted((a, b) => a - b),
          exact,
        ),
      ).toBe(`[${sorted.join()}]`);
    }),
    { seed: seeded().seed, numRuns: rounds(200, 20_000) },
  );
});
