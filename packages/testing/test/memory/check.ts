// Run by memory.test.ts under vitest, which compiles modules, and under plain Node, which does not.
import assert from "node:assert/strict";
import { OperatorMemory } from "../../src/memory/memory.ts";
import { act, buckets, dns, ids, operator, theirs } from "./forgetful.ts";

export function checkForgetting(): void {
  const reset = () => {
    ids.delete("stale");
    dns.reset();
  };
  const memory = new OperatorMemory(operator, { observers: [() => [buckets.size, operator.name]], reset });
  try {
    for (const round of [0, 1]) {
      const forget = memory.remember();
      const [a, b] = [`a${round}`, `b${round}`];
      assert.equal(theirs(), 2 * round + 1);
      assert.deepEqual(act(a).own, [2, a, 1, 1, [a, 1, 1, 1, 1], 1]);
      const forgotten = forget().map((each) => each.replace(" (forgetful.ts)", ""));
      assert.deepEqual(forgotten.toSorted(), ["count", "ids", "lastId", "nested", "registry", "unnamed"]);
      assert.deepEqual(forget(), []);
      const made = 2 * round + 2;
      assert.deepEqual(act(b), { own: [2, b, 1, 1, [b, 1, 1, 1, 1], 1], outside: [`b-${made}`, made, made] });
      assert.equal(theirs(), made);
      forget();
    }
  } finally {
    memory.close();
  }
  assert.deepEqual(
    Object.getOwnPropertyNames(globalThis).filter((name) => name.startsWith("keelson")),
    [],
  );
}
