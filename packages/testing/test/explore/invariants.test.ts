import { setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { Invariants } from "../../src/explore/invariants.ts";
import type { Check, Observer } from "../../src/explore/types.ts";

function started(check: Check, timeout = 30_000, patience = 30_000): Invariants {
  const invariants = new Invariants({ it: check }, {} as Observer, timeout, patience);
  invariants.start();
  return invariants;
}

async function write(invariants: Invariants, name: string, work: () => unknown): Promise<void> {
  const end = await invariants.turn();
  await work();
  await end(name);
}

test("concurrent writes take turns, and a check sees each of them whole", async () => {
  const accounts = { a: 0, b: 0 };
  const seen: number[] = [];
  const invariants = started(async () => {
    const { a } = accounts;
    await tick();
    seen.push(a);
    return a + accounts.b === 0;
  });
  const transfer = async () => {
    accounts.a++;
    await tick();
    accounts.b--;
  };
  await Promise.all(["x", "y", "z"].map((name) => write(invariants, name, transfer)));
  expect([seen, invariants.violation]).toEqual([[1, 2, 3], undefined]);
  await write(invariants, "a theft", () => accounts.a--);
  await write(invariants, "its return", () => accounts.a++);
  expect(invariants.violation).toMatchObject({ name: "it", when: "after a theft" });
});

test("a step may wait for a write of its own", async () => {
  const invariants = started(() => false, 30_000, 5);
  await write(invariants, "the step", () => write(invariants, "its write", () => {}));
  expect(invariants.violation?.when).toBe("after its write and the step");
});

test("what a data fault broke counts again once it has held", async () => {
  let holds = false;
  const invariants = started(() => holds);
  await invariants.pause();
  await invariants.resume();
  await write(invariants, "one", () => {});
  expect([invariants.violation, (await invariants.broken()).length]).toEqual([undefined, 1]);
  await write(invariants, "two", () => (holds = true));
  await write(invariants, "three", () => (holds = false));
  expect(invariants.violation?.when).toBe("after three");
});

test("a check that never answers fails", async () => {
  const invariants = started(() => new Promise(() => {}), 5);
  await write(invariants, "one", () => {});
  expect(String(invariants.violation?.cause)).toContain("no answer within 5ms");
});
