import { execFile } from "node:child_process";
import { Socket } from "node:net";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import { expect, onTestFinished, test, vi } from "vitest";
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
  const hooks = webhookServer({ certs: certificates() }).validate(
    Note,
    (note) => void admitted.add([note, admitted.size]),
  );
  const sweeper = periodic("sweep", "1h", () => void swept.push(swept.length + cache.size));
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
    own = own + serial;
  };
  expect(forgottenAfter(setup, setup, () => [made, seen])).toEqual(["own"]);
  expect([serial, seen, own, made.size, mock.calls.length, mock.create.mock.calls.length]).toEqual([1, 1, 0, 1, 1, 1]);
});

test("what the operator only records in stays for the test to read", () => {
  const [calls, seen, ids] = [[] as string[], { runs: 0, names: new Set<string>() }, new Map<string, number>()];
  let [runs, last, made] = [0, "", ""];
  const record = (name: string) => calls.push(name);
  const setup = () => {
    record("a");
    runs++;
    seen.runs += 1;
    seen.names.add("a");
    last = "a";
    made ||= "a";
    ids.set("a", ids.size);
  };
  expect(forgottenAfter(setup, setup).toSorted()).toEqual(["ids", "made"]);
  expect([calls, seen, runs, last, made]).toEqual([["a"], { runs: 1, names: new Set("a") }, 1, "a", ""]);
});

test("a connection stays where the test can close it, and is not made a second time", () => {
  const [byHost, client] = [new Map<string, Socket | string>(), { connect: vi.fn(async () => {}) }];
  let [socket, promised, connecting]: [Socket?, Promise<Socket>?, Promise<void>?] = [];
  let [connected, created, id]: [boolean, boolean, Promise<string>?] = [false, false];
  class Store {
    #socket: Socket | undefined;
    open = false;
    get() {
      if (!this.open) void client.connect();
      this.open = true;
      return (this.#socket ??= new Socket());
    }
  }
  const store = new Store();
  const connect = () => {
    if (!connected) void client.connect();
    connected = true;
    return (connecting ??= client.connect());
  };
  const setup = () => {
    if (!byHost.has("a")) byHost.set("a", new Socket()).set("id", "1");
    created ||= true;
    void (id ??= Promise.resolve("1"));
    return [
      (socket ??= new Socket()),
      (promised ??= Promise.resolve(new Socket())),
      byHost.get("a"),
      store.get(),
      connect(),
    ];
  };
  let first: unknown[] = [];
  expect(forgottenAfter(setup, () => (first = setup())).toSorted()).toEqual(["byHost", "created", "id"]);
  expect(setup().map((each) => first.indexOf(each))).toEqual([0, 1, 2, 3, 4]);
  expect([[...byHost.keys()], client.connect.mock.calls.length]).toEqual([["a"], 3]);
});

test("an object whose methods handle what is outside keeps its own counter, but a client of it does not", () => {
  const buckets = new Set<string>();
  class Named {
    next = 0;
    create = () => buckets.add(`named-${++this.next}`);
  }
  class Given {
    next = 0;
    #all;
    constructor(all: Set<string>) {
      this.#all = all;
    }
    create() {
      return this.#all.add(`given-${++this.next}`);
    }
  }
  const literal = {
    next: 0,
    create() {
      return buckets.add(`literal-${++this.next}`);
    },
  };
  const client = {
    clouds: [new Named(), new Given(buckets), literal],
    made: 0,
    create() {
      for (const cloud of this.clouds) cloud.create();
      return ++this.made;
    },
  };
  const setup = () => client.create();
  expect(forgottenAfter(setup, setup, () => [...buckets])).toEqual(["client"]);
  expect([setup(), buckets.size]).toEqual([1, 6]);
});

test("without `state`, what `before` empties is outside if a helper handles it", () => {
  const [buckets, ids] = [new Set<string>(), new Map<string, number>()];
  const create = (name: string) => buckets.add(name).size;
  const setup = () => ids.get("a") ?? ids.set("a", create("a"));
  const reset = () => [buckets.clear(), ids.clear()];
  const memory = new OperatorMemory({ setup }, { observers: [], reset, stateless: true });
  onTestFinished(() => memory.close());
  const forget = memory.remember();
  setup();
  expect([forget(), buckets.size, ids.size]).toEqual([["ids (memory.test.ts)"], 1, 0]);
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
