import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import { expect, test, vi } from "vitest";
import { periodic } from "@keelson/manager";
import { certificates, webhookServer } from "@keelson/webhook";
import { OperatorMemory } from "../../src/memory/memory.ts";
import { mentionsOf } from "../../src/memory/mentions.ts";
import { Note } from "../operators.ts";
import { checkForgetting } from "./check.ts";

function forgottenAfter(setup: () => unknown, act: () => unknown, ...observers: unknown[]): string[] {
  const memory = new OperatorMemory({ name: "o", setup }, { observers, reset: undefined });
  try {
    const forget = memory.remember();
    act();
    return forget().map((each) => each.split(" ")[0]!);
  } finally {
    memory.close();
  }
}

test("an operator forgets its variables of every sort, and the stand-ins beside them stay", checkForgetting);

test("and so it does under plain Node", async () => {
  const script = `(await import(${JSON.stringify(new URL("check.ts", import.meta.url))})).checkForgetting(); console.log("ok")`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script]);
  expect(stdout).toBe("ok\n");
});

test("it reaches through webhooks and other runnables, and empties a library's cache", () => {
  const [admitted, swept, cache] = [new Set(), [] as number[], new LRUCache<string, number>({ max: 9 })];
  const hooks = webhookServer({ certs: certificates() }).validate(Note, (note) => void admitted.add(note));
  const sweeper = periodic("sweep", "1h", () => void swept.push(cache.size));
  const act = () => [admitted.add(1), swept.push(1), cache.set("a", 1)];
  expect(forgottenAfter(() => [hooks, sweeper], act).toSorted()).toEqual(["admitted", "cache", "swept"]);
  expect([admitted.size, swept.length, cache.size]).toEqual([0, 0, 0]);
});

test("a mock stays, as do a variable that the test reads and the counter that numbers what is outside", () => {
  const [mock, made] = [{ create: vi.fn(), calls: [] as number[] }, new Set<number>()];
  let [serial, seen, own] = [0, 0, 0];
  const setup = () => {
    made.add(++serial);
    mock.create(mock.calls.push(serial));
    seen = serial;
    own = serial;
  };
  expect(forgottenAfter(setup, setup, () => [made, seen])).toEqual(["own"]);
  expect([serial, seen, own, made.size, mock.calls.length, mock.create.mock.calls.length]).toEqual([1, 1, 0, 1, 1, 1]);
});

test("a function's own names, keys, members and texts are no variables", () => {
  const { uses, assigns, counts } = mentionsOf(
    "async get({ a = b }, ...c) { const d = { e: f.g, h }; [i, { j: k }] = 'l'; m++; n[o] = this.#p = import.meta; a = d; }",
  );
  expect([[...uses.keys()], [...assigns], [...counts]].map((each) => each.toSorted().join(" "))).toEqual([
    "b f h i k m n o",
    "#p i k m",
    "m",
  ]);
});
