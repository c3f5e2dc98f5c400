import { sleep } from "@keelson/api";
import type { DynamicKind, Kind } from "@keelson/api";
import type { Informer, Reader } from "@keelson/cache";
import type { Client } from "@keelson/client";
import type { RunContext } from "@keelson/manager";
import type { Undo } from "./dependencies.ts";
import type { Watches } from "./watches.ts";

/** Names a kind to discovery. */
export type KindQuery = Parameters<Client["discover"]>[0];

const rediscoverMs = 5000;
const warnEveryMs = 60_000;

/** How long one miss answers every key. Without it, a burst of runs would each ask the server. */
const missSharedMs = 1000;

interface Held {
  readonly informer: Informer;
  readonly reader: Reader;
  readonly users: Set<() => void>;
  readonly ended: AbortController;
}

interface Sought {
  readonly query: KindQuery;
  readonly served: boolean;
  readonly changed: () => void;
}

/** The kinds that runs have looked up, and the watches on those that they read. */
export class FoundKinds {
  readonly #context: RunContext;
  readonly #watches: Watches;
  readonly #held = new Map<string, Held>();
  readonly #sought = new Set<Sought>();
  readonly #missedAt = new Map<string, number>();
  readonly #onError: () => void;
  #polling = false;

  constructor(context: RunContext, watches: Watches, onError: () => void) {
    this.#onError = onError;
    this.#context = context;
    this.#watches = watches;
  }

  /** Watches a kind until the last user lets go. Reads are live until it has synced, and `synced` is called then. */
  hold(kind: Kind, synced: () => void): { reader: Reader; undo: Undo } {
    const id = `${kind.apiVersion}/${kind.plural}`;
    const held = this.#held.get(id) ?? this.#watch(kind);
    this.#held.set(id, held);
    held.users.add(synced);
    const undo = (): void => {
      held.users.delete(synced);
      if (held.users.size > 0) return;
      this.#held.delete(id);
      held.ended.abort();
      held.informer.release();
      held.reader.release();
    };
    return { reader: held.reader, undo };
  }

  /** Looks a kind up, and calls `changed` when the answer is no longer true. */
  async discover(query: KindQuery, changed: () => void): Promise<{ kind: DynamicKind | undefined; undo: Undo }> {
    const { client, clock } = this.#context;
    const id = JSON.stringify(query);
    const justMissed = clock.monotonic() - (this.#missedAt.get(id) ?? -Infinity) < missSharedMs;
    const kind = justMissed ? undefined : await client.discover(query);
    if (!kind && !justMissed) this.#missedAt.set(id, clock.monotonic());
    const sought = { query, served: kind !== undefined, changed };
    this.#sought.add(sought);
    if (!this.#polling) void this.#poll();
    return { kind, undo: () => void this.#sought.delete(sought) };
  }

  #watch(kind: Kind): Held {
    const read = { kind, optional: true, keeps: {} };
    const { cache } = this.#context;
    const held = {
      informer: cache.watch(read),
      reader: cache.reader([read]),
      users: new Set<() => void>(),
      ended: new AbortController(),
    };
    held.informer.subscribe((change) => this.#watches.hear({ role: "reads", read }, change));
    // What was read live may have gone before the first list, which no change would tell.
    if (!held.informer.synced) {
      held.informer.whenSynced(held.ended.signal).then(
        () => held.users.forEach((synced) => synced()),
        () => {},
      );
    }
    return held;
  }

  /** A kind that is served is answered from memory, until a request for it fails. */
  async #poll(): Promise<void> {
    const { client, clock, signal, log } = this.#context;
    this.#polling = true;
    let warnedAt = -Infinity;
    while (this.#sought.size > 0 && !signal.aborted) {
      await sleep(clock, rediscoverMs, signal);
      this.#missedAt.clear();
      for (const [id, askers] of Map.groupBy(this.#sought, ({ query }) => JSON.stringify(query))) {
        try {
          const served = (await client.discover(askers[0]!.query, { signal })) !== undefined;
          if (served) this.#missedAt.delete(id);
          for (const asker of askers) if (asker.served !== served) asker.changed();
        } catch (error) {
          if (signal.aborted) break;
          this.#onError();
          const due = clock.monotonic() - warnedAt >= warnEveryMs;
          if (due) warnedAt = clock.monotonic();
          const message = "Cannot tell whether a kind has come or gone. Discovery is tried again";
          log[due ? "warn" : "debug"]({ err: error, query: askers[0]!.query }, message);
        }
      }
    }
    this.#polling = false;
  }
}
