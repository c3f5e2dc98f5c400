// An operator with memory of every sort, and stand-ins for the outside in the same module.
import { EventEmitter } from "node:events";
import { ConfigMap } from "@keelson/api/kinds";
import { controller } from "@keelson/builder";
import { defineOperator } from "@keelson/manager";

export const ids = new Map([["seed", 0]]);
export let lastId: string | undefined;
const nested = { seen: [] as string[], flags: new Set<string>() };
let unnamed = 0;

class Registry {
  static total = 0;
  #last: string | undefined;
  readonly #all = new Set<string>();
  plain = 0;
  add(name: string) {
    this.#note(name);
    this.#all.add(name);
    return [this.#last, this.#all.size, ++this.plain, ++Registry.total, unnamed];
  }
  #note(name: string) {
    this.#last ??= name;
    unnamed++;
  }
}
const registry = new Registry();

function counter() {
  let count = 0;
  return () => ++count;
}
export const [theirs, ours] = [counter(), counter()];
const emitter = new EventEmitter();

export const buckets = new Map<string, string>();
const byKey = new Map<string, string>();
let serial = 0;
function createBucket(key: string) {
  if (!byKey.has(key)) buckets.set(byKey.set(key, `b-${++serial}`).get(key)!, key);
  return byKey.get(key);
}

export const dns = {
  records: [] as string[],
  add: (name: string) => dns.records.push(name),
  reset: () => void (dns.records.length = 0),
};

function reconcile(name: string) {
  ids.set(name, ids.size);
  lastId ??= name;
  nested.seen.push(name);
  nested.flags.add(name);
  return {
    own: [ids.size, lastId, nested.seen.length, nested.flags.size, registry.add(name), ours()],
    outside: [createBucket(name), dns.add(name), emitter.on("x", () => {}).listenerCount("x")],
  };
}

const maps = controller("maps")
  .for(ConfigMap)
  .reconcile(({ metadata }) => void reconcile(metadata.name));

export const operator = defineOperator({ name: "forgetful", setup: (manager) => manager.add(maps) });

/** Calls what only the controller reaches. */
export const act = (name: string) => reconcile(name);
