// Reads and writes one Lease by client-go's rules, so that either can take over from the other. A record's own times
// never decide that it has expired: it lasts for its duration from when this replica saw it change.
import { compareVersions, microTime } from "@keelson/api";
import type { Clock, ObjectMeta } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { CallOptions, Client } from "@keelson/client";
import type { ResolvedLease } from "../config/options.ts";

/** The last record seen, and when it was first seen. */
interface ObservedRecord {
  readonly lease: Lease;
  readonly at: number;
  readonly deleted?: boolean;
}

/** What is written to a Lease. */
export type LeaseRecord = {
  readonly metadata: Partial<ObjectMeta> & { readonly name: string };
  readonly spec: NonNullable<Lease["spec"]>;
};

/** The duration in a released record. A leader writes client-go's, and one that stepped back for a rival another. */
const releasedDuration = { byLeader: 1, unused: 2 };

export interface LeaseLockOptions {
  readonly lease: ResolvedLease & { readonly namespace: string };
  readonly identity: string;
  readonly client: Client;
  readonly clock: Clock;
  /** Is called each time that a record is taken as the latest. */
  readonly onObserved: () => void;
}

export class LeaseLock {
  /** Whether a write of ours may have reached the Lease. */
  written = false;
  protected readonly options: LeaseLockOptions;
  protected observed: ObservedRecord | undefined;
  /** When a leader last released the Lease, by its own clock. */
  #releasedAt = -Infinity;

  constructor(options: LeaseLockOptions) {
    this.options = options;
  }

  get holder(): string | undefined {
    return this.observed?.lease.spec?.holderIdentity || undefined;
  }

  /** For how many more milliseconds another replica may be leading. */
  get remainingLease(): number {
    if (!this.observed || !this.holder || this.holder === this.options.identity) return 0;
    const duration = (this.observed.lease.spec?.leaseDurationSeconds ?? 0) * 1000;
    return this.observed.at + duration - this.options.clock.monotonic();
  }

  /** Whether a leader released the Lease within the last second, for which rivals still count it as held. */
  get justReleased(): boolean {
    return Math.abs(this.options.clock.now() - this.#releasedAt) < 1000;
  }

  /** Takes in a change that a watch shows. */
  onEvent(old: Lease | undefined, current: Lease | undefined): void {
    if (current) this.observe(current);
    else if (old?.metadata.uid === this.observed?.lease.metadata.uid) this.#observeDeleted();
  }

  /** Gives the time just before the write was sent, or else whether another holds the Lease or wrote it first. */
  async tryAcquireOrRenew(renewing: boolean, call: CallOptions): Promise<number | "held" | "conflict"> {
    // The last copy spares a GET. If it is out of date the write conflicts.
    const last = this.observed;
    if (last && !last.deleted && (renewing || !this.holder) && this.remainingLease <= 0) {
      const sentAt = await this.#writeRecord(last.lease, renewing, call);
      if (sentAt !== "conflict") return sentAt;
    }
    const current = await this.refresh(call);
    return this.remainingLease > 0 ? "held" : await this.#writeRecord(current, renewing, call);
  }

  /** Reads the Lease from the server. Gives that, or a newer record that the watch has shown meanwhile. */
  async refresh(call: CallOptions): Promise<Lease | undefined> {
    const before = this.observed;
    const current = await this.#get(call);
    if (current) this.observe(current, this.observed === before);
    else this.#observeDeleted();
    return current && this.observed?.lease;
  }

  /** Frees the Lease if this replica holds it, and gives whether it did. */
  async release(how: keyof typeof releasedDuration, call: CallOptions): Promise<boolean> {
    const { client, clock, identity } = this.options;
    const leaseDurationSeconds = releasedDuration[how];
    for (let current = this.holder === identity ? this.observed?.lease : undefined; ; current = undefined) {
      current ??= await this.#get(call);
      if (current?.spec?.holderIdentity !== identity) return false;
      const now = microTime(clock.now());
      const spec = { ...current.spec, holderIdentity: "", leaseDurationSeconds, acquireTime: now, renewTime: now };
      try {
        this.observe(await client.update(Lease, this.released({ metadata: current.metadata, spec }, current), call));
        return true;
      } catch (error) {
        if (!isApiError(error, "Conflict")) throw error;
      }
    }
  }

  /** What to write in order to take or renew the Lease. */
  protected holding(record: LeaseRecord, _current: Lease | undefined, _renewing: boolean): LeaseRecord {
    return record;
  }

  /** What to write in order to release it. */
  protected released(record: LeaseRecord, _current: Lease): LeaseRecord {
    return record;
  }

  #get(call: CallOptions): Promise<Lease | undefined> {
    const { client, lease } = this.options;
    return client.get(Lease, { namespace: lease.namespace, name: lease.name }, call);
  }

  /** Writes this replica in as the holder. */
  async #writeRecord(current: Lease | undefined, renewing: boolean, call: CallOptions): Promise<number | "conflict"> {
    const { client, lease, clock, identity } = this.options;
    const now = microTime(clock.now());
    const ours = current?.spec?.holderIdentity === identity;
    const spec = {
      ...current?.spec,
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(lease.duration / 1000),
      acquireTime: (ours && current.spec?.acquireTime) || now,
      renewTime: now,
      leaseTransitions: current ? (current.spec?.leaseTransitions ?? 0) + (ours ? 0 : 1) : 0,
    };
    const metadata = current?.metadata ?? { namespace: lease.namespace, name: lease.name };
    const record = this.holding({ metadata, spec }, current, renewing);
    const before = this.observed;
    const sentAt = clock.monotonic();
    this.written = true;
    try {
      const written = await (current ? client.update(Lease, record, call) : client.create(Lease, record, call));
      this.observe(written, this.observed === before);
      return sentAt;
    } catch (error) {
      // To a create, NotFound says that the namespace is missing, which no other replica will mend.
      const conflicts = current ? ["Conflict", "NotFound"] : ["AlreadyExists"];
      if (conflicts.some((reason) => isApiError(error, reason))) return "conflict";
      throw error;
    }
  }

  /** A record from the watch may be older than a reply that was already seen. One that is `fresh` cannot be. */
  protected observe(lease: Lease, fresh = false): void {
    const last = this.observed;
    const order = last && compareVersions(lease.metadata.resourceVersion, last.lease.metadata.resourceVersion);
    if (last && !fresh && (order ?? 0) <= 0) return;
    const same = last && !last.deleted && recordOf(last.lease) === recordOf(lease);
    const { holderIdentity, leaseDurationSeconds, renewTime = "" } = lease.spec ?? {};
    if (!holderIdentity && leaseDurationSeconds === releasedDuration.byLeader) this.#releasedAt = Date.parse(renewTime);
    this.observed = { lease, at: same ? last.at : this.options.clock.monotonic() };
    this.options.onObserved();
  }

  /** The holder of a deleted Lease leads on until it notices, so its time starts again. */
  #observeDeleted(): void {
    if (!this.observed || this.observed.deleted) return;
    this.observed = { ...this.observed, deleted: true, at: this.options.clock.monotonic() };
  }
}

function recordOf({ spec }: Lease): string {
  return [spec?.holderIdentity, spec?.leaseDurationSeconds, spec?.acquireTime, spec?.renewTime].join(" ");
}
