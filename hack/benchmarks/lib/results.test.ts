import { expect, test } from "vitest";
import { summarize } from "./results.ts";

test("a row has the median, the spread and the ratio to controller-runtime", () => {
  const runs = (system: string, ...values: number[]) => values.map((seconds) => ({ system, metrics: { seconds } }));
  expect(summarize("cache", [...runs("keelson", 10, 2, 3), ...runs("controller-runtime", 8, 4)])).toEqual([
    { scenario: "cache", metric: "seconds", system: "keelson", value: 3, min: 2, max: 10, ratio: 0.5 },
    { scenario: "cache", metric: "seconds", system: "controller-runtime", value: 6, min: 4, max: 8, ratio: 1 },
  ]);
});
