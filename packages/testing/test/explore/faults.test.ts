import * as fc from "fast-check";
import { expect, test } from "vitest";
import { faultsOf, isDataFault, Naming, parseFault, shuffled } from "../../src/explore/faults.ts";
import type { Action, Trace } from "../../src/explore/faults.ts";

function action(verb: string, name: string, refused = false): Action {
  return { verb, resource: "pods", namespace: "", name, refused: () => refused };
}

function trace(writes: Action[], observed = false): Trace {
  const steps = ["create", "delete"].map((verb) => ({ ...action(verb, "x"), touched: new Set(["pods"]), observed }));
  return { writes, steps, watched: new Set(["pods", "secrets"]), idlePoints: [] };
}

function faults(...traces: Trace[]): string[] {
  return faultsOf(traces, new Naming(traces));
}

test("faults do not depend on the order in which workers wrote", async () => {
  const writes = ["a", "a", "b", "c"].flatMap((name) => [action("patch", name), action("create", name)]);
  const reordered = fc.shuffledSubarray(writes, { minLength: writes.length });
  const expected = faults(trace(writes), trace(writes));
  await fc.assert(
    fc.property(reordered, reordered, (a, b): void => {
      expect(faults(trace(a), trace(b))).toEqual(expected);
    }),
  );
});

test("random names become a star, and refused or occasional writes have no faults", () => {
  const first = trace([
    action("create", "r4nd0m"),
    action("patch", "a", true),
    action("patch", "a"),
    action("patch", "a"),
  ]);
  const second = trace([action("create", "0th3r"), action("patch", "a")]);
  expect(faults(first, second).filter((name) => name.startsWith("crash before"))).toEqual([
    "crash before create pods * #1",
    "crash before patch pods a #1",
  ]);
  const later = [action("create", "th1rd"), action("create", "f0urth", true), action("create", "f1fth")];
  expect(new Naming([first, second]).ofLast(later)).toBe("create pods * #2");
});

test("a state that the scenario looks at is never skipped", () => {
  expect(faults(trace([]), trace([]))).toEqual([
    "down during create pods x #1",
    "down during delete pods x #1",
    "unseen state after create pods x #1",
    "stale pods from create pods x #1",
    "stale pods from delete pods x #1",
    "stale pods throughout",
    "stale secrets throughout",
  ]);
  expect(faults(trace([], true), trace([], true))).not.toContain("unseen state after create pods x #1");
});

test("data is lost at each rest, and children are missed at the last rest that has their kind", () => {
  const run = trace([]);
  run.idlePoints.push(
    { after: run.steps[0], children: ["jobs.batch", "secrets"], owners: ["tasks.example.com"] },
    { after: undefined, children: ["secrets"], owners: [] },
  );
  const dataFaults = faults(run, run).filter((name) => isDataFault(parseFault(name)));
  expect(dataFaults).toEqual([
    "restore after create pods x #1",
    "restore at the end",
    "live restore after create pods x #1",
    "live restore at the end",
    "orphaning delete of tasks.example.com after create pods x #1",
    "live restore with stale jobs.batch after create pods x #1",
    "live restore with stale secrets at the end",
    "stripped labels on jobs.batch after create pods x #1",
    "stripped labels on secrets at the end",
  ]);
  expect(parseFault(dataFaults[5]!)).toEqual({
    sort: "live restore with stale",
    resource: "jobs.batch",
    target: "create pods x #1",
  });
});

test("a sample takes every sort in turn, and depends only on the seed", () => {
  const writes = Array.from({ length: 100 }, (_, at) => action("create", `p${at}`));
  const all = faults(trace(writes), trace(writes));
  const sample = shuffled(all, 1).slice(0, 6);
  expect(new Set(sample.map((name) => parseFault(name).sort)).size).toBe(6);
  expect(shuffled(all.toReversed(), 1).slice(0, 6)).toEqual(sample);
  expect(shuffled(all, 2).slice(0, 6)).not.toEqual(sample);
  expect(shuffled(all, 2).toSorted()).toEqual(all.toSorted());
});

test("text that names no fault is refused", () => {
  for (const text of ["", "crash", "crash before", "stale pods", "restore", "stripped labels on pods"])
    expect(() => parseFault(text)).toThrow("names no fault");
});
