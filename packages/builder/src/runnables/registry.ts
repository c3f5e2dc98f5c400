import type { RunContext, Runnable } from "@keelson/manager";
import { KeptRunnable } from "./dynamic-runnable.ts";
import type { Inputs } from "./dynamic-runnable.ts";
import { decodeKey, encodeKey } from "../types/keys.ts";
import type { Wake } from "../services.ts";

/** The runnables that one controller's keys have asked for with `ctx.keep`. Each runs while some key asks for it. */
export class Kept {
  readonly #context: RunContext;
  readonly #controller: string;
  readonly #wake: (key: string, wake: Wake) => void;
  readonly #byName = new Map<string, Set<KeptRunnable>>();
  readonly #byKey = new Map<string, Map<string, KeptRunnable>>();

  constructor(context: RunContext, controller: string, wake: (key: string, wake: Wake) => void) {
    this.#context = context;
    this.#controller = controller;
    this.#wake = wake;
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  /** Gives the key whose runnable of this name is the one that runs. */
  async add(key: string, runnable: Runnable, inputs: Inputs): Promise<string> {
    const { name } = runnable;
    const held = this.#byKey.get(key) ?? new Map<string, KeptRunnable>();
    const kept = held.get(name) ?? this.#find(key, runnable);
    this.#byKey.set(key, held.set(name, kept));
    kept.requests.set(key, { key, runnable, inputs });
    await kept.sync();
    return kept.requests.keys().next().value ?? key;
  }

  /** Lets go of all that a key asked for, but for `names`. */
  async retain(key: string, names: readonly string[]): Promise<void> {
    const held = this.#byKey.get(key);
    if (!held) return;
    const dropped = [...held.values()].filter(({ name }) => !names.includes(name));
    for (const { name } of dropped) held.delete(name);
    if (held.size === 0) this.#byKey.delete(key);
    await Promise.all(dropped.map((kept) => this.#drop(key, kept)));
  }

  /** Throws if something that a key keeps has failed, and has not yet recovered. */
  check(key: string): void {
    for (const { name, failure } of this.#byKey.get(key)?.values() ?? []) {
      if (failure) throw new Error(`The kept runnable "${name}" failed`, failure);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byKey.keys()].map((key) => this.retain(key, [])));
  }

  #find(key: string, runnable: Runnable): KeptRunnable {
    const { name } = runnable;
    const namesakes = this.#byName.get(name) ?? new Set();
    this.#byName.set(name, namesakes);
    const shared = [...namesakes].find((kept) => !isAccident(kept, key, runnable));
    if (shared) return shared;
    const namespace = namesakes.size > 0 ? decodeKey(key).namespace : undefined;
    const qualifier = namespace ? `${this.#controller}/${namespace}` : this.#controller;
    const kept = new KeptRunnable(this.#context, name, qualifier, this.#wake);
    namesakes.add(kept);
    return kept;
  }

  async #drop(key: string, kept: KeptRunnable): Promise<void> {
    kept.requests.delete(key);
    // It stays listed while it stops, so that a successor waits for that.
    await kept.sync();
    const namesakes = this.#byName.get(kept.name);
    if (kept.requests.size === 0 && namesakes?.delete(kept) && namesakes.size === 0) this.#byName.delete(kept.name);
  }
}

/** Whether a runnable is named after its object, and `kept` is that of an object of that name in another namespace. */
function isAccident(kept: KeptRunnable, key: string, runnable: Runnable): boolean {
  const { name } = decodeKey(key);
  const words = (text: string): string => `-${text.replaceAll(/[^a-z\d]/gi, "-")}-`;
  if (!words(runnable.name).includes(words(name))) return false;
  return kept.requests.values().some((other) => other.runnable !== runnable && other.key.endsWith(encodeKey({ name })));
}
