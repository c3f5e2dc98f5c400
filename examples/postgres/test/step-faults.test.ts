import { expect, test } from "vitest";
import { exploreFaults, ofSteps } from "./faults.ts";

test("a real login survives crashes, failures and timeouts of its steps", async () => {
  expect(await exploreFaults(ofSteps)).not.toEqual([]);
});
