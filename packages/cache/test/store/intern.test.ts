import * as fc from "fast-check";
import { expect, test } from "vitest";
import { systemClock, type KubeObject } from "@keelson/api";
import { Fetched } from "../../src/reader/full-objects.ts";
import { matchesFields } from "../../src/scope/field-selector.ts";
import { Sharing, type Held } from "../../src/store/intern.ts";
import { paced } from "../../src/waiting.ts";

const fresh = (value: unknown) => JSON.parse(JSON.stringify(value));
const frozen = (value: unknown): boolean =>
  typeof value !== "object" || value === null || (Object.isFrozen(value) && Object.values(value).every(frozen));

test("any series of JSON values comes back equal and deeply frozen, whatever its keys", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, false, 0, 1, 1.5, "", "0", "a string of some length"),
      fc.array(tie("value"), { maxLength: 2 }),
      fc
        .array(fc.tuple(fc.constantFrom("a", "b", "0", "length", "__proto__", "constructor"), tie("value")), {
          maxLength: 2,
        })
        .map(Object.fromEntries),
    ),
  }));
  const sharing = new Sharing(systemClock);
  await fc.assert(
    fc.property(fc.array(value, { maxLength: 8 }), (specs) => {
      let previous: Held | undefined;
      for (const spec of specs) {
        const held = sharing.hold(fresh({ spec }), previous);
        expect(canonical(held.object)).toBe(canonical({ spec }));
        expect(frozen(held.object)).toBe(true);
        sharing.drop(previous);
        previous = held;
      }
    }),
    { numRuns: 500, seed: 1 },
  );
  sharing.sweep();
  expect(Object.isFrozen(Object.prototype)).toBe(false);
});

function canonical(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, part]) => `${key}:${canonical(part)}`);
  return `${Array.isArray(value) ? "array" : "object"}(${entries.sort().join()})`;
}

test("equal subtrees are shared across thousands of objects, and forgotten once none is stored", () => {
  let sweep = () => {};
  const sharing = new Sharing({ ...systemClock, after: (_, callback) => ((sweep = callback), () => {}) });
  const all = Array.from({ length: 5000 }, (_, at) =>
    sharing.hold(fresh({ metadata: { name: `a-long-name-${at}` }, spec: { images: [`registry/image-${at % 50}`] } })),
  );
  const specs = new Set(all.map(({ object }) => (object as KubeObject & { spec: object }).spec));
  expect(specs.size).toBeLessThan(60);
  for (const held of all) sharing.drop(held);
  sweep();
  expect(sharing.size).toBe(0);
});

test("long work lets the event loop run", async () => {
  let turns = 0;
  let visited = 0;
  setImmediate(() => (turns = visited));
  await paced(Array.from({ length: 10 }), new AbortController().signal, () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    visited++;
  });
  expect(turns).toBeGreaterThan(0);
  expect(turns).toBeLessThan(4);
});

test("fetched objects stay within their budget, and the least used goes first", async () => {
  const fetched = new Fetched(3000);
  const asked: string[] = [];
  for (const name of ["a", "b", "a", "c", "a", "b"]) {
    const object = fresh({ metadata: { name, uid: name, resourceVersion: "1" }, data: "x".repeat(1000) });
    await fetched.get(name, object, async () => (asked.push(name), object));
    await new Promise(setImmediate);
  }
  expect(asked).toEqual(["a", "b", "c", "b"]);
});

test.for([
  ["type=a\\,b", true],
  ["type!=a\\,b", false],
  ["spec.nodeName=,spec.size==3", true],
  ["spec.nodeName=n", false],
  ["spec.unschedulable=false", undefined],
  ["status.successful=1", undefined],
] as const)("the field selector %s gives %s", ([selector, verdict]) => {
  expect(matchesFields(selector, fresh({ type: "a,b", spec: { size: 3 } }))).toBe(verdict);
});
