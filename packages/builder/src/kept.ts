import type { ManagerHandle, Runnable } from "../../manager/src/index.ts";

/** The runnables that keys have asked for with `ctx.keep`. Each runs while some key still asks for its name. */
export class Kept {
  readonly #manager: ManagerHandle;
  readonly #running = new Map<string, { readonly runnable: Runnable; readonly keys: Set<string> }>();
  readonly #names = new Map<string, Set<string>>();
  readonly #stopping = new Map<string, Promise<void>>();

  constructor(manager: ManagerHandle) {
    this.#manager = manager;
  }

  has(key: string): boolean {
    return this.#names.has(key);
  }

  async add(key: string, runnable: Runnable): Promise<void> {
    const { name } = runnable;
    while (this.#stopping.has(name)) await this.#stopping.get(name);
    const entry = this.#running.get(name) ?? { runnable: this.#manager.add(runnable), keys: new Set() };
    this.#running.set(name, entry);
    entry.keys.add(key);
    this.#names.set(key, (this.#names.get(key) ?? new Set<string>()).add(name));
  }

  /** Lets go of all that a key asked for, but for `names`. */
  async retain(key: string, names: readonly string[]): Promise<void> {
    const held = this.#names.get(key) ?? new Set();
    const dropped = [...held].filter((name) => !names.includes(name));
    for (const name of dropped) held.delete(name);
    if (held.size === 0) this.#names.delete(key);
    await Promise.all(dropped.map((name) => this.#drop(key, name)));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#names.keys()].map((key) => this.retain(key, [])));
  }

  async #drop(key: string, name: string): Promise<void> {
    const { runnable, keys } = this.#running.get(name)!;
    keys.delete(key);
    if (keys.size > 0) return;
    this.#running.delete(name);
    const stopped = this.#manager.remove(runnable).finally(() => this.#stopping.delete(name));
    this.#stopping.set(name, stopped);
    await stopped;
  }
}
