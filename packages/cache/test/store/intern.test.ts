import * as fc from "fast-check";
import { expect, test } from "vitest";
import { deepFreeze, systemClock, type KubeObject } from "@keelson/api";
import { Interner, type InternedObject } from "../../src/store/intern.ts";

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
  const interner = new Interner(systemClock);
  await fc.assert(
    fc.property(fc.array(value, { maxLength: 8 }), (specs) => {
      let previous: InternedObject | undefined;
      for (const spec of specs) {
        const entry = interner.intern(fresh({ spec }), previous);
        expect(canonical(entry.object)).toBe(canonical({ spec }));
        expect(frozen(entry.object)).toBe(true);
        interner.release(previous);
        previous = entry;
      }
    }),
    { numRuns: 500, seed: 1 },
  );
  interner.sweep();
  expect(Object.isFrozen(Object.prototype)).toBe(false);
});

function canonical(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const entries = Object.entries(value).map(([key, part]) => `${key}:${canonical(part)}`);
  return `${Array.isArray(value) ? "array" : "object"}(${entries.sort().join()})`;
}

test("equal subtrees are shared across thousands of objects, and forgotten once none is stored", () => {
  let sweep = () => {};
  const interner = new Interner({ ...systemClock, after: (_, callback) => ((sweep = callback), () => {}) });
  const internAll = () =>
    Array.from({ length: 5000 }, (_, at) =>
      interner.intern(
        fresh({ metadata: { name: `a-long-name-${at}` }, spec: { images: [`registry/image-${at % 50}`] } }),
      ),
    );
  const partsOf = ({ object }: InternedObject): unknown[] => [object, ...Object.values(object)];
  const all = internAll();
  const specs = new Set(all.map(({ object }) => (object as KubeObject & { spec: object }).spec));
  expect(specs.size).toBeLessThan(60);
  for (const entry of all) interner.release(entry);
  sweep();
  const released = new Set(all.flatMap(partsOf));
  expect(
    internAll()
      .flatMap(partsOf)
      .filter((part) => released.has(part)),
  ).toEqual([]);
});

test("a frozen object is kept as it is, and its next version still shares what has not changed", () => {
  const interner = new Interner(systemClock);
  const version = (ready: boolean): any => deepFreeze(fresh({ spec: { ports: [80] }, status: { ready, ips: ["a"] } }));
  const listed = version(false);
  const first = interner.intern(listed);
  expect(first.object).toBe(listed);
  expect(interner.intern(version(false), first).object).toBe(listed);
  const changed: any = interner.intern(version(true), first).object;
  expect(changed).toEqual(version(true));
  expect([changed.spec === listed.spec, changed.status.ips === listed.status.ips]).toEqual([true, true]);
  expect(frozen(changed)).toBe(true);
});
