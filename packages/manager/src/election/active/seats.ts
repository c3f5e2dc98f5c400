// The Leases that members take: one for each bucket, one for the leader, and one for each runnable that must run once.
// None is renewed. A seat is its holder's for as long as the roster has that holder.
import { microTime } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import { createCache } from "@keelson/cache";
import type { Informer } from "@keelson/cache";
import { isApiError } from "@keelson/client";
import type { CallOptions, Client } from "@keelson/client";
import { seatLabel, seatLabelValue } from "../../config/shards.ts";

/** Begins the name of the seat of a runnable that must run once. */
export const keepSeat = "keep-";

/** On such a seat: the object after which the runnable is named, as `NAMESPACE/NAME`. */
const ownerAnnotation = "keelson.dev/kept-for";

export interface SeatsOptions {
  /** The operator's own Lease, after which these are named. */
  readonly lease: { readonly namespace: string; readonly name: string };
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger;
  readonly onChange: () => void;
}

export class Seats {
  readonly informer: Informer<Lease>;
  readonly #options: SeatsOptions;
  readonly #cache: ReturnType<typeof createCache>;
  readonly #labels: Record<string, string>;
  /** The last holder of each Lease that was deleted while it had one. It works on. */
  readonly #deleted = new Map<string, { readonly holder: string; readonly at: number }>();

  constructor(options: SeatsOptions) {
    const { lease, client, clock, log, onChange } = options;
    const { namespace } = lease;
    this.#options = options;
    this.#labels = { [seatLabel]: seatLabelValue(lease.name) };
    this.#cache = createCache({ client, log, clock, namespace });
    this.informer = this.#cache.watch({ kind: Lease, namespace, labelSelector: { matchLabels: this.#labels } });
    this.informer.subscribe(({ old, object }) => {
      const seat = this.#seatOf((object ?? old)!);
      const holder = old?.spec?.holderIdentity;
      if (!object && holder) this.#deleted.set(seat, { holder, at: clock.monotonic() });
      else this.#deleted.delete(seat);
      onChange();
    });
  }

  /** Why they cannot be watched for want of a right, if that is so. */
  get refusal(): string | undefined {
    return this.#cache.status().find(({ state }) => state === "forbidden")?.error?.message;
  }

  /** Those that have a Lease. */
  get all(): string[] {
    return [...this.informer.values()].map((lease) => this.#seatOf(lease));
  }

  get(seat: string): Lease | undefined {
    return this.informer.get(this.#keyOf(seat));
  }

  holderOf(seat: string): string | undefined {
    const lease = this.get(seat);
    return lease ? lease.spec?.holderIdentity || undefined : this.#deleted.get(seat)?.holder;
  }

  ownerOf(seat: string): string | undefined {
    return this.get(seat)?.metadata.annotations?.[ownerAnnotation];
  }

  /** Forgets the Leases that were deleted over `ms` ago, and whose holder has gone or, as a runnable's may, given them up unseen. */
  forgetDeleted(ms: number, hasGone: (id: string) => boolean): void {
    const before = this.#options.clock.monotonic() - ms;
    for (const [seat, { holder, at }] of this.#deleted)
      if (at < before && (hasGone(holder) || seat.startsWith(keepSeat))) this.#deleted.delete(seat);
  }

  /** For a seat that `id` took: whether its Lease says otherwise. Reads show own writes, so someone has changed it. */
  wasTakenFrom(seat: string, id: string): boolean {
    const lease = this.get(seat);
    return lease !== undefined && lease.spec?.holderIdentity !== id;
  }

  /** Writes `id` in, over exactly `current`. Even its own seat it writes anew, which foils a release that lands late. */
  async take(
    seat: string,
    current: Lease | undefined,
    id: string,
    call: CallOptions,
    owner?: string,
  ): Promise<boolean> {
    const { client, clock } = this.#options;
    const annotations: Record<string, string> = { ...current?.metadata.annotations };
    if (owner) annotations[ownerAnnotation] = owner;
    else delete annotations[ownerAnnotation];
    const leaseTransitions = current ? (current.spec?.leaseTransitions ?? 0) + 1 : 0;
    const spec = { holderIdentity: id, acquireTime: microTime(clock.now()), leaseTransitions };
    const written = await unlessRaced(
      current
        ? client.update(Lease, { metadata: { ...current.metadata, annotations }, spec }, call)
        : client.create(Lease, { metadata: { ...this.#keyOf(seat), labels: this.#labels, annotations }, spec }, call),
      current !== undefined,
    );
    return written !== undefined;
  }

  /** Frees a seat, over exactly `current`. */
  async release(seat: string, current: Lease | undefined, call: CallOptions): Promise<boolean> {
    // The others may remember the holder of a deleted Lease.
    if (!current) return this.take(seat, undefined, "", call);
    const spec = { leaseTransitions: current.spec?.leaseTransitions };
    const update = this.#options.client.update(Lease, { metadata: current.metadata, spec }, call);
    return (await unlessRaced(update)) !== undefined;
  }

  /** Deletes exactly this Lease. */
  async delete({ metadata }: Lease, call: CallOptions): Promise<boolean> {
    const preconditions = { resourceVersion: metadata.resourceVersion };
    const deletion = this.#options.client.delete(Lease, metadata, { ...call, preconditions });
    return (await unlessRaced(deletion.then(() => true))) ?? false;
  }

  close(): void {
    this.#cache.close();
  }

  /** No install's name has a dot, so these are no other operator's Leases. */
  #keyOf(seat: string): { namespace: string; name: string } {
    const { namespace, name } = this.#options.lease;
    return { namespace, name: `${name}.${seat}` };
  }

  #seatOf({ metadata }: Lease): string {
    return metadata.name.slice(this.#options.lease.name.length + 1);
  }
}

/** Gives `undefined` if another wrote first. */
async function unlessRaced<T>(write: Promise<T>, exists = true): Promise<T | undefined> {
  try {
    return await write;
  } catch (error) {
    const races = exists ? ["Conflict", "NotFound"] : ["AlreadyExists"];
    if (races.some((reason) => isApiError(error, reason))) return undefined;
    throw error;
  }
}
