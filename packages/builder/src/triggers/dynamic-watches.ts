import { sleep, ThrottledLog } from "@keelson/api";
import type { DynamicKind, Kind } from "@keelson/api";
import type { Change, Informer, Reader } from "@keelson/cache";
import type { Client } from "@keelson/client";
import type { RunContext } from "@keelson/manager";
import type { WatchSpec } from "../spec/spec.ts";
import type { Unsubscribe } from "../types/triggers.ts";

/** Names a kind to discovery. */
export type KindQuery = Parameters<Client["discover"]>[0];

const rediscoverMs = 5000;

/** How long one miss answers every key. Without it, a burst of reconciles would each ask the server. */
const missSharedMs = 1000;

type Reads = Omit<Reader, "release">;

interface DynamicWatch {
  readonly informer: Informer;
  readonly reader: Reader;
  readonly users: Set<() => void>;
  readonly ended: AbortController;
  /** How many are under way. */
  catchUps: number;
}

interface PendingDiscovery {
  readonly query: KindQuery;
  readonly served: boolean;
  readonly changed: () => void;
}

/** The kinds that reconciles have looked up, and the watches on those that they read. */
export class DynamicWatches {
  readonly #context: RunContext;
  readonly #onEvent: (watch: WatchSpec, change: Change) => void;
  readonly #byKind = new Map<string, DynamicWatch>();
  readonly #discoveries = new Set<PendingDiscovery>();
  readonly #missedAt = new Map<string, number>();
  readonly #onError: () => void;
  #polling = false;

  constructor(context: RunContext, onEvent: (watch: WatchSpec, change: Change) => void, onError: () => void) {
    this.#onError = onError;
    this.#context = context;
    this.#onEvent = onEvent;
  }

  /**
   * Watches a kind until the last user unsubscribes. Reads are live until it has synced, and `synced` is called then.
   */
  acquire(kind: Kind, synced: () => void): { reader: Reads; unsubscribe: Unsubscribe } {
    const id = `${kind.apiVersion}/${kind.plural}`;
    const watch = this.#byKind.get(id) ?? this.#startWatch(kind);
    this.#byKind.set(id, watch);
    watch.users.add(synced);
    const unsubscribe = (): void => {
      watch.users.delete(synced);
      if (watch.users.size > 0) return;
      this.#byKind.delete(id);
      watch.ended.abort();
      watch.informer.release();
      watch.reader.release();
    };
    return { reader: watch.catchUps > 0 ? liveOnly(watch.reader) : watch.reader, unsubscribe };
  }

  /**
   * Has each kind read from the server until its watch holds everything written so far. Nothing waits for that, since
   * one object can name a kind that is forbidden or failing.
   */
  readLiveUntilCaughtUp(): void {
    for (const watch of this.#byKind.values()) {
      watch.catchUps++;
      watch.informer.catchUp(AbortSignal.any([this.#context.signal, watch.ended.signal])).then(
        () => watch.catchUps--,
        () => {},
      );
    }
  }

  /** Looks a kind up, and calls `changed` when the answer is no longer true. */
  async discover(
    query: KindQuery,
    changed: () => void,
  ): Promise<{ kind: DynamicKind | undefined; unsubscribe: Unsubscribe }> {
    const { client, clock } = this.#context;
    const id = JSON.stringify(query);
    const justMissed = clock.monotonic() - (this.#missedAt.get(id) ?? -Infinity) < missSharedMs;
    const kind = justMissed ? undefined : await client.discover(query);
    if (!kind && !justMissed) this.#missedAt.set(id, clock.monotonic());
    const discovery = { query, served: kind !== undefined, changed };
    this.#discoveries.add(discovery);
    if (!this.#polling) void this.#poll();
    return { kind, unsubscribe: () => void this.#discoveries.delete(discovery) };
  }

  #startWatch(kind: Kind): DynamicWatch {
    const read = { kind, optional: true, keeps: {} };
    const { cache } = this.#context;
    const [informer, reader] = [cache.watch(read), cache.reader([read])];
    const watch: DynamicWatch = { informer, reader, users: new Set(), ended: new AbortController(), catchUps: 0 };
    informer.subscribe((change) => this.#onEvent({ role: "reads", read }, change));
    // What was read live may have gone before the first list, which no change would tell.
    if (!informer.synced) {
      informer.whenSynced(watch.ended.signal).then(
        () => watch.users.forEach((synced) => synced()),
        () => {},
      );
    }
    return watch;
  }

  /** A kind that is served is answered from memory, until a request for it fails. */
  async #poll(): Promise<void> {
    const { client, clock, signal, log } = this.#context;
    this.#polling = true;
    const throttled = new ThrottledLog(log, clock);
    while (this.#discoveries.size > 0 && !signal.aborted) {
      await sleep(clock, rediscoverMs, signal);
      this.#missedAt.clear();
      for (const [id, discoveries] of Map.groupBy(this.#discoveries, ({ query }) => JSON.stringify(query))) {
        try {
          const served = (await client.discover(discoveries[0]!.query, { signal })) !== undefined;
          if (served) this.#missedAt.delete(id);
          for (const each of discoveries) if (each.served !== served) each.changed();
        } catch (error) {
          if (signal.aborted) break;
          this.#onError();
          const message = "Cannot tell whether a kind has come or gone. Discovery is tried again";
          const fields = { err: error, query: discoveries[0]!.query };
          if (!throttled.report("warn", "discovery", message, fields)) log.debug(fields, message);
        }
      }
    }
    this.#polling = false;
  }
}

function liveOnly(reader: Reads): Reads {
  const { live } = reader;
  return {
    get: live.get.bind(live),
    list: live.list.bind(live),
    live,
    from: reader.from && ((view) => liveOnly(reader.from!(view))),
  };
}
