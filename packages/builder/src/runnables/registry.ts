// The runnables of `ctx.keep`. Keys that ask for one name share one runnable, which stops before its successor starts.
import type { Runnable } from "@keelson/manager";
import { decodeKey, encodeKey } from "../types/keys.ts";
import { DynamicRunnable, isNamedAfter } from "./dynamic-runnable.ts";
import type { Inputs, RunnableHost } from "./dynamic-runnable.ts";

/** The runnables that one controller's keys have asked for with `ctx.keep`. Each runs while some key asks for it. */
export class DynamicRunnables {
  readonly #host: RunnableHost;
  readonly #controller: string;
  readonly #byName = new Map<string, Set<DynamicRunnable>>();
  readonly #byKey = new Map<string, Map<string, DynamicRunnable>>();
  /** The releases that wait for a runnable to stop. */
  readonly #releasing = new Set<{ readonly key: string }>();

  constructor(host: RunnableHost, controller: string) {
    this.#host = host;
    this.#controller = controller;
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  /** The keys that keep a runnable, or whose runnable has yet to stop. */
  *keys(): Generator<string> {
    yield* this.#byKey.keys();
    for (const { key } of this.#releasing) yield key;
  }

  /** Gives the key whose runnable of this name is the one that runs. */
  async add(key: string, runnable: Runnable, inputs: Inputs): Promise<string> {
    const { name } = runnable;
    const ofKey = this.#byKey.get(key) ?? new Map<string, DynamicRunnable>();
    const entry = ofKey.get(name) ?? this.#find(key, runnable);
    this.#byKey.set(key, ofKey.set(name, entry));
    entry.requests.set(key, { key, runnable, inputs });
    await entry.sync();
    return entry.requests.keys().next().value ?? key;
  }

  /** Releases all that a key asked for, but for `names`. */
  async retain(key: string, names: readonly string[]): Promise<void> {
    const ofKey = this.#byKey.get(key);
    if (!ofKey) return;
    const dropped = [...ofKey.values()].filter(({ name }) => !names.includes(name));
    for (const { name } of dropped) ofKey.delete(name);
    if (ofKey.size === 0) this.#byKey.delete(key);
    await Promise.all(dropped.map((entry) => this.#drop(key, entry)));
  }

  /** Throws if something that a key keeps has failed, and has not yet recovered. */
  throwIfFailed(key: string): void {
    for (const { name, failure } of this.#byKey.get(key)?.values() ?? []) {
      if (failure) throw new Error(`The kept runnable "${name}" failed`, failure);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byKey.keys()].map((key) => this.stopAllFor(key)));
  }

  /** Stops the runnables that only this key asks for. */
  stopAllFor(key: string): Promise<void> {
    return this.retain(key, []);
  }

  #find(key: string, runnable: Runnable): DynamicRunnable {
    const { name } = runnable;
    const sameName = this.#byName.get(name) ?? new Set();
    this.#byName.set(name, sameName);
    const shared = [...sameName].find((entry) => !isNameCollision(entry, key, runnable));
    if (shared) return shared;
    const namespace = sameName.size > 0 ? decodeKey(key).namespace : undefined;
    const qualifier = namespace ? `${this.#controller}/${namespace}` : this.#controller;
    const entry = new DynamicRunnable(this.#host, name, qualifier);
    sameName.add(entry);
    return entry;
  }

  async #drop(key: string, entry: DynamicRunnable): Promise<void> {
    entry.requests.delete(key);
    // It stays listed while it stops, so that a successor waits for that.
    const release = { key };
    this.#releasing.add(release);
    await entry.sync().finally(() => this.#releasing.delete(release));
    const sameName = this.#byName.get(entry.name);
    if (entry.requests.size === 0 && sameName?.delete(entry) && sameName.size === 0) this.#byName.delete(entry.name);
  }
}

/** Whether a runnable is named after its object, and `entry` is that of an object of that name in another namespace. */
function isNameCollision(entry: DynamicRunnable, key: string, runnable: Runnable): boolean {
  const { name } = decodeKey(key);
  if (!isNamedAfter(key, runnable.name)) return false;
  return entry.requests
    .values()
    .some((other) => other.runnable !== runnable && other.key.endsWith(encodeKey({ name })));
}
