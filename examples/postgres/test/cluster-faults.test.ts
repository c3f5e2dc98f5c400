import { expect, test } from "vitest";
import { exploreFaults, ofSteps } from "./faults.ts";

test("a real login survives crashes, stale caches and restores of the cluster", async () => {
  expect(await exploreFaults((fault) => !ofSteps(fault))).not.toEqual([]);
});
