import { expect, test } from "vitest";
import { paced } from "../../src/index.ts";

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
