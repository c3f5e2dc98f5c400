// What the shards of one operator, and the same operator without shards, know of each other: their Leases.
import { nameSelector } from "@keelson/api";
import type { Clock } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import type { Client } from "@keelson/client";
import type { ResolvedLease } from "../config/options.ts";
import { withoutLeaseSuffix } from "../config/shards.ts";
import type { Election } from "../runnable/runnable.ts";

/** A record is this old by its own word only if its writer has gone, whatever their clocks' skew. */
const longAgo = 300_000;

/** Tells which of the other Leases in the operator's namespace are held, from how their records change. */
export class Peers implements Election {
  readonly namespace: string;
  readonly lease: string;
  readonly #sharded: boolean;
  readonly #retryPeriod: number;
  readonly #client: Client;
  readonly #clock: Clock;
  /** Each record, and when it was first seen. */
  readonly #observed = new Map<string, { readonly record: string; readonly at: number }>();
  /** Until when a Lease is taken for held without asking again. */
  readonly #heldUntil = new Map<string, number>();

  constructor(lease: ResolvedLease & { readonly namespace: string }, sharded: boolean, client: Client, clock: Clock) {
    this.namespace = lease.namespace;
    this.lease = lease.name;
    this.#sharded = sharded;
    this.#retryPeriod = lease.retryPeriod;
    this.#client = client;
    this.#clock = clock;
  }

  async isHeld(name: string, signal: AbortSignal): Promise<boolean> {
    if (this.#clock.monotonic() < (this.#heldUntil.get(name) ?? -Infinity)) return true;
    const options = { namespace: this.namespace, fieldSelector: nameSelector(name), signal };
    const [lease] = (await this.#client.list(Lease, options)).items;
    const held = this.#remaining(name, lease) > 0 && (!lease || !!lease.spec?.holderIdentity);
    if (held) this.#heldUntil.set(name, this.#clock.monotonic() + this.#retryPeriod / 2);
    return held;
  }

  /**
   * The Leases under which this operator's objects are served in the other way: for a shard, that of the operator
   * without shards, and for that one, any shard's. One that has just come free counts, since a standby may take it.
   */
  async rivals(call: { signal: AbortSignal; timeout: number }): Promise<string[]> {
    const isRival = (name: string): boolean =>
      this.#sharded
        ? name === withoutLeaseSuffix(this.lease)
        : name !== this.lease && withoutLeaseSuffix(name) === this.lease;
    const { items } = await this.#client.list(Lease, { namespace: this.namespace, ...call });
    const leases = new Map(items.map((lease) => [lease.metadata.name, lease]));
    return [...new Set([...leases.keys(), ...this.#observed.keys()])].filter(
      (name) => isRival(name) && this.#remaining(name, leases.get(name)) + this.#retryPeriod > 0,
    );
  }

  /** How long until a Lease expires. The holder of a deleted one leads on until it notices. */
  #remaining(name: string, lease: Lease | undefined): number {
    const { holderIdentity, renewTime, leaseDurationSeconds = 15 } = lease?.spec ?? {};
    const record = lease ? `${holderIdentity} ${renewTime}` : "";
    const now = this.#clock.monotonic();
    let observed = this.#observed.get(name);
    if (observed?.record !== record) {
      const age = this.#clock.now() - (renewTime ? Date.parse(renewTime) : 0);
      const expired = !observed && age > longAgo + leaseDurationSeconds * 1000;
      this.#observed.set(name, (observed = { record, at: expired ? -Infinity : now }));
    }
    return observed.at + leaseDurationSeconds * 1000 - now;
  }
}
