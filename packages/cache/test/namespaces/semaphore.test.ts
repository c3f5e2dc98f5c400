import { expect, test } from "vitest";
import { mapBounded } from "../../src/namespaces/semaphore.ts";

test("mapBounded keeps the order, and begins nothing after a failure", async () => {
  const items = Array.from({ length: 100 }, (_, at) => at);
  expect(await mapBounded(items, async (item) => item)).toEqual(items);
  let begun = 0;
  const failing = mapBounded(items, async (item) => {
    begun++;
    if (item === 0) throw new Error("the first");
  });
  await expect(failing).rejects.toThrow("the first");
  await new Promise(setImmediate);
  expect(begun).toBe(16);
});
