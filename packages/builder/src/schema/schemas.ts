// What the installed CRDs can store. An answer is cached for a short time, and having none never fails a reconcile.
import { deepEqual, sleep } from "@keelson/api";
import type { Kind } from "@keelson/api";
import type { Client, ServedSchema } from "@keelson/client";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileEnv } from "../types/env.ts";
import type { Unsubscribe } from "../types/triggers.ts";
import { mismatchOf } from "./mismatch.ts";

/** How long an answer is trusted, and how long the lack of one is put up with. In milliseconds. */
const ttl = { found: 2000, missing: 30_000 };
const timeout = 5000;

interface CachedSchema {
  served?: ServedSchema | undefined;
  trustedUntil: number;
  fetching?: Promise<void> | undefined;
  failing?: boolean;
  polling?: boolean;
  readonly waiters: Set<{ readonly seen: ServedSchema | undefined; readonly changed: () => void }>;
}

/**
 * The installed schemas of the custom kinds that a controller writes. The server is asked only when a reconcile needs
 * one.
 */
export class Schemas {
  readonly #spec: ControllerSpec;
  readonly #env: ReconcileEnv;
  readonly #source: Pick<Client, "schema">;
  readonly #entries = new Map<string, CachedSchema>();
  #lastCheck: { readonly served: ServedSchema; readonly mismatch: string | undefined } | undefined;

  constructor(spec: ControllerSpec, env: ReconcileEnv, source: Pick<Client, "schema">) {
    this.#spec = spec;
    this.#env = env;
    this.#source = source;
  }

  /** `undefined` for a built-in kind, and where the server does not tell. It never rejects. */
  async get(kind: Kind, { fresh = false } = {}): Promise<ServedSchema | undefined> {
    if (kind.builtIn) return undefined;
    const entry = this.#entry(kind);
    if (fresh) await entry.fetching;
    if (fresh || this.#env.clock.monotonic() >= entry.trustedUntil) {
      await (entry.fetching ??= this.#fetch(kind, entry).finally(() => (entry.fetching = undefined)));
    }
    return entry.served;
  }

  /** Why the schema of the controller's own kind could not store its status, if it could not. */
  mismatch(kind: Kind, served: ServedSchema): string | undefined {
    if (this.#lastCheck?.served !== served) {
      this.#lastCheck = { served, mismatch: mismatchOf(this.#spec, this.#env.operator, kind, served) };
    }
    return this.#lastCheck.mismatch;
  }

  /** The last answer, if there has been one. */
  known(kind: Kind): ServedSchema | undefined {
    return this.#entries.get(idOf(kind))?.served;
  }

  /** PendingCalls `changed` once the schema is no longer `seen`. */
  onChange(kind: Kind, seen: ServedSchema | undefined, changed: () => void): Unsubscribe {
    const entry = this.#entry(kind);
    const waiter = { seen, changed };
    entry.waiters.add(waiter);
    if (!entry.polling && !kind.builtIn) void this.#poll(kind, entry);
    return () => void entry.waiters.delete(waiter);
  }

  #entry(kind: Kind): CachedSchema {
    let entry = this.#entries.get(idOf(kind));
    if (!entry) this.#entries.set(idOf(kind), (entry = { trustedUntil: -Infinity, waiters: new Set() }));
    return entry;
  }

  async #fetch(kind: Kind, entry: CachedSchema): Promise<void> {
    const { clock, log, signal } = this.#env;
    try {
      entry.served = await this.#source.schema(kind, { known: entry.served, timeout, signal });
      entry.failing = false;
    } catch (error) {
      const message = `The schema of ${kind.kind} cannot be read, so a CRD that lacks a field shows only at a write`;
      log[entry.failing || signal.aborted ? "debug" : "warn"]({ err: error }, message);
      entry.failing = true;
    }
    entry.trustedUntil = clock.monotonic() + (entry.served && !entry.failing ? ttl.found : ttl.missing);
  }

  async #poll(kind: Kind, entry: CachedSchema): Promise<void> {
    const { clock, signal } = this.#env;
    entry.polling = true;
    for (;;) {
      await sleep(clock, ttl.found, signal);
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
