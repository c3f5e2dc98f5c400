import { deepEqual, sleep } from "@keelson/api";
import type { Kind } from "@keelson/api";
import type { ServedSchema } from "@keelson/client";
import type { RunContext } from "@keelson/manager";
import type { Undo } from "../triggers/dependencies.ts";
import type { Plan } from "../spec/spec.ts";
import { mismatchOf } from "./mismatch.ts";

/** How long an answer is trusted, and how long the lack of one is put up with. In milliseconds. */
const shelfLife = { found: 2000, missing: 30_000 };
const timeout = 5000;

interface Entry {
  served?: ServedSchema | undefined;
  trustedUntil: number;
  asking?: Promise<void> | undefined;
  failing?: boolean;
  polling?: boolean;
  readonly waiters: Set<{ readonly seen: ServedSchema | undefined; readonly changed: () => void }>;
}

/** The installed schemas of the custom kinds that a controller writes. The server is asked only when a run needs one. */
export class Schemas {
  readonly #plan: Plan;
  readonly #context: RunContext;
  readonly #entries = new Map<string, Entry>();
  #verdict: { readonly served: ServedSchema; readonly mismatch: string | undefined } | undefined;

  constructor(plan: Plan, context: RunContext) {
    this.#plan = plan;
    this.#context = context;
  }

  /** `undefined` for a built-in kind, and where the server does not tell. It never rejects. */
  async get(kind: Kind, { fresh = false } = {}): Promise<ServedSchema | undefined> {
    if (kind.builtIn) return undefined;
    const entry = this.#entry(kind);
    if (fresh) await entry.asking;
    if (fresh || this.#context.clock.monotonic() >= entry.trustedUntil) {
      await (entry.asking ??= this.#ask(kind, entry).finally(() => (entry.asking = undefined)));
    }
    return entry.served;
  }

  /** Why the schema of the controller's own kind could not store its status, if it could not. */
  mismatch(kind: Kind, served: ServedSchema): string | undefined {
    if (this.#verdict?.served !== served) {
      this.#verdict = { served, mismatch: mismatchOf(this.#plan, this.#context.operator, kind, served) };
    }
    return this.#verdict.mismatch;
  }

  /** The last answer, if there has been one. */
  known(kind: Kind): ServedSchema | undefined {
    return this.#entries.get(idOf(kind))?.served;
  }

  /** Calls `changed` once the schema is no longer `seen`. */
  onChange(kind: Kind, seen: ServedSchema | undefined, changed: () => void): Undo {
    const entry = this.#entry(kind);
    const waiter = { seen, changed };
    entry.waiters.add(waiter);
    if (!entry.polling && !kind.builtIn) void this.#poll(kind, entry);
    return () => void entry.waiters.delete(waiter);
  }

  #entry(kind: Kind): Entry {
    let entry = this.#entries.get(idOf(kind));
    if (!entry) this.#entries.set(idOf(kind), (entry = { trustedUntil: -Infinity, waiters: new Set() }));
    return entry;
  }

  async #ask(kind: Kind, entry: Entry): Promise<void> {
    const { client, clock, log, signal } = this.#context;
    try {
      entry.served = await client.schema(kind, { known: entry.served, timeout, signal });
      entry.failing = false;
    } catch (error) {
      const message = `The schema of ${kind.kind} cannot be read, so a CRD that lacks a field shows only at a write`;
      log[entry.failing || signal.aborted ? "debug" : "warn"]({ err: error }, message);
      entry.failing = true;
    }
    entry.trustedUntil = clock.monotonic() + (entry.served && !entry.failing ? shelfLife.found : shelfLife.missing);
  }

  async #poll(kind: Kind, entry: Entry): Promise<void> {
    const { clock, signal } = this.#context;
    entry.polling = true;
    for (;;) {
      await sleep(clock, shelfLife.found, signal);
      if (entry.waiters.size === 0 || signal.aborted) break;
      const served = await this.get(kind);
      for (const waiter of entry.waiters) {
        if (!isSame(waiter.seen, served) && entry.waiters.delete(waiter)) waiter.changed();
      }
    }
    entry.polling = false;
  }
}

function idOf({ apiVersion, plural }: Kind): string {
  return `${apiVersion}/${plural}`;
}

/** The tag also changes with the other kinds of the group. */
function isSame(a: ServedSchema | undefined, b: ServedSchema | undefined): boolean {
  return a === b || (a?.statusSubresource === b?.statusSubresource && deepEqual(a?.schema, b?.schema));
}
