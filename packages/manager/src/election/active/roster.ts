// The operator's own Lease, held by all active replicas together. Its holder is the group, and each member has an
// annotation there that it renews. So one write of each member does two jobs:
//
// - It keeps out every replica that does not share in the same way, whichever release it runs. Such a replica sees a
//   Lease that another holds, and stands by until the last member has left.
// - It keeps the member's own buckets. They are free once its annotation is gone, and another removes that only by a
//   write that fails if it has been renewed.
import { digest, isFields, microTime } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { CallOptions, JsonPatchOperation } from "@keelson/client";
import type { Readiness } from "../../runnable/leadership.ts";
import { LeaseLock } from "../lease-lock.ts";
import type { LeaseLockOptions, LeaseRecord } from "../lease-lock.ts";

const prefix = "keelson.dev/replica-";

/** Replicas that start together conflict, and each round has a winner. */
const joinAttempts = 5;

/** What a member tells the others. */
export interface Standing {
  readonly state: Readiness | "leaving";
  /** The hashes of the keys that it is still at work on, in buckets that it has given up. */
  readonly finishing: readonly number[];
}

/** A member's annotation. */
interface Entry extends Standing {
  /** Names one unbroken membership of one process. It is the holder in the Leases that the member takes. */
  readonly id: string;
  readonly leaseDurationSeconds: number;
  /** Grows with each write. */
  readonly renewal: number;
}

export interface Member extends Entry {
  readonly key: string;
  readonly text: string;
  /** When this replica first saw that text. */
  readonly seenAt: number;
}

export class Roster extends LeaseLock {
  /** What the next write says. */
  standing: Standing = { state: "warming", finishing: [] };
  /** While this gives a reason, the replica is no member. */
  excuse: () => string | undefined = () => undefined;
  readonly #process: string;
  readonly #key: string;
  #term = 1;
  #writes = 0;
  #members: { readonly of: Lease | undefined; readonly all: readonly Member[] } = { of: undefined, all: [] };

  /** `options.identity` is the group's. */
  constructor(options: LeaseLockOptions, process: string) {
    super(options);
    this.#process = process;
    this.#key = prefix + digest(process).slice(0, 10);
  }

  get id(): string {
    return `${this.#process}_${this.#term}`;
  }

  /** As of the latest record. It must be asked at each new record, which dates the renewals. */
  get members(): readonly Member[] {
    const lease = this.observed?.lease;
    if (lease === this.#members.of) return this.#members.all;
    const known = new Map(this.#members.all.map((member) => [member.text, member]));
    const seenAt = this.options.clock.monotonic();
    const all = this.#entriesOf(lease).map(
      ([key, text]) => known.get(text) ?? { ...this.#parse(text), key, text, seenAt },
    );
    return (this.#members = { of: lease, all }).all;
  }

  /** Whoever made a deleted Lease anew would take the other members for gone, so all stop, and wait as for a rival. */
  override get remainingLease(): number {
    const { deleted, at = 0, lease } = this.observed ?? {};
    if (!deleted || !this.holder) return super.remainingLease;
    return at + (lease?.spec?.leaseDurationSeconds ?? 0) * 1000 - this.options.clock.monotonic();
  }

  /** Until another member may be expelled. */
  timeLeft({ id, seenAt, leaseDurationSeconds }: Member): number {
    return id === this.id ? Infinity : seenAt + leaseDurationSeconds * 1000 - this.options.clock.monotonic();
  }

  /** What this replica held so far is free once it has joined again. */
  endTerm(): void {
    this.#term++;
    this.standing = { state: "warming", finishing: [] };
  }

  override async tryAcquireOrRenew(renewing: boolean, call: CallOptions): Promise<number | "held" | "conflict"> {
    if (renewing) return (await this.#renew(call)) ?? super.tryAcquireOrRenew(true, call);
    const excuse = this.excuse();
    if (excuse) {
      if (this.members.some(({ key }) => key === this.#key)) await this.release("unused", call);
      throw new Error(excuse);
    }
    for (let attempt = 1; ; attempt++) {
      const result = await super.tryAcquireOrRenew(false, call);
      if (result !== "conflict" || attempt === joinAttempts) return result;
    }
  }

  /** Removes a member, unless it has renewed. */
  async expel({ key, text }: Member, call: CallOptions): Promise<void> {
    const path = pathOf(key);
    const expelled = await this.#patch(
      [
        { op: "test", path, value: text },
        { op: "remove", path },
      ],
      call,
    );
    if (!expelled) await this.refresh(call);
  }

  protected override holding(record: LeaseRecord, current: Lease | undefined, renewing: boolean): LeaseRecord {
    const entries = this.#entriesOf(current);
    if (renewing && !entries.some(([key]) => key === this.#key)) throw new Error("This replica is no longer a member");
    // If every replica crashes soon after it joins, none lives to expel the others, and their entries fill the Lease.
    const expired = new Set(this.members.filter((member) => this.timeLeft(member) <= 0).map(({ text }) => text));
    const others = entries.filter(([key, text]) => key !== this.#key && !expired.has(text));
    return this.#withEntries(record, [...others, [this.#key, this.#entry()]]);
  }

  /** Only the last member frees the Lease. */
  protected override released(record: LeaseRecord, current: Lease): LeaseRecord {
    const others = this.#entriesOf(current).filter(([key]) => key !== this.#key);
    return this.#withEntries(others.length > 0 ? { metadata: current.metadata, spec: current.spec } : record, others);
  }

  /** A patch, so that members never conflict. Its test also keeps a late write from undoing a newer one. */
  async #renew(call: CallOptions): Promise<number | undefined> {
    const { clock, identity } = this.options;
    const own = this.members.find(({ id }) => id === this.id);
    if (!own) return undefined;
    const path = pathOf(this.#key);
    const sentAt = clock.monotonic();
    const operations: JsonPatchOperation[] = [
      { op: "test", path: "/spec/holderIdentity", value: identity },
      { op: "test", path, value: own.text },
      { op: "replace", path, value: this.#entry() },
      { op: "replace", path: "/spec/renewTime", value: microTime(clock.now()) },
    ];
    try {
      return (await this.#patch(operations, call)) ? sentAt : undefined;
    } catch (error) {
      // Manifests that switch the mode off take this right away before the last member has gone.
      if (!isApiError(error, "Forbidden")) throw error;
      return undefined;
    }
  }

  /** Gives false if the Lease is not as the patch expects. */
  async #patch(json: JsonPatchOperation[], call: CallOptions): Promise<boolean> {
    const { client, lease } = this.options;
    const before = this.observed;
    try {
      const written = await client.patch(Lease, { namespace: lease.namespace, name: lease.name }, { json }, call);
      this.observe(written, this.observed === before);
      return true;
    } catch (error) {
      if (isApiError(error, "Invalid") || isApiError(error, "NotFound")) return false;
      throw error;
    }
  }

  #entry(): string {
    const leaseDurationSeconds = Math.ceil(this.options.lease.duration / 1000);
    return JSON.stringify({ id: this.id, ...this.standing, leaseDurationSeconds, renewal: ++this.#writes });
  }

  /** Those that are left in a Lease that the group has lost are of members that have stopped. */
  #entriesOf(lease: Lease | undefined): [key: string, text: string][] {
    if (lease?.spec?.holderIdentity !== this.options.identity) return [];
    return Object.entries(lease.metadata.annotations ?? {}).filter(([key]) => key.startsWith(prefix));
  }

  /** Outsiders must wait for as long as the member that takes longest to give up. */
  #withEntries({ metadata, spec }: LeaseRecord, entries: [key: string, text: string][]): LeaseRecord {
    const foreign = Object.entries(metadata.annotations ?? {}).filter(([key]) => !key.startsWith(prefix));
    const durations = entries.map(([, text]) => this.#parse(text).leaseDurationSeconds);
    return {
      metadata: { ...metadata, annotations: Object.fromEntries([...foreign, ...entries]) },
      spec: entries.length > 0 ? { ...spec, leaseDurationSeconds: Math.max(...durations) } : spec,
    };
  }

  /** An annotation that is not an entry stands for a member that holds nothing, and expires like any other. */
  #parse(text: string): Entry {
    try {
      const entry: unknown = JSON.parse(text);
      const fits = isFields(entry) && typeof entry.id === "string" && Array.isArray(entry.finishing);
      if (fits && Number.isInteger(entry.leaseDurationSeconds)) return entry as unknown as Entry;
    } catch {}
    const leaseDurationSeconds = Math.ceil(this.options.lease.duration / 1000);
    return { id: "", state: "leaving", finishing: [], leaseDurationSeconds, renewal: 0 };
  }
}

function pathOf(annotation: string): string {
  return `/metadata/annotations/${annotation.replace("/", "~1")}`;
}
