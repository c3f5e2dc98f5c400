// What one member does during one unbroken membership: it takes its share of the buckets, and gives up the rest.
//
//   give up   take no more keys → let reconciles end, briefly → name the keys still at work in the roster → release
//   take      read the bucket's Lease → read the roster → write the Lease → catch up (share.ts) → work
//
// So a key never leaves a live member while something is at work on it, and the member's fence is every key's fence.
// Each round starts from what the Leases say, so a write whose reply was lost needs no care of its own.
import { backoffDelay, deepEqual, sleep, ThrottledLog } from "@keelson/api";
import type { Clock, Logger, Notifier } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { CallOptions } from "@keelson/client";
import type { ResolvedLease } from "../../config/options.ts";
import type { LeaseFence } from "../fence.ts";
import { bucketCount, bucketOf, deal, hashOf, sharesOf } from "./buckets.ts";
import type { Member, Roster, Standing } from "./roster.ts";
import type { Seats } from "./seats.ts";
import { Holding } from "./share.ts";

/** How long a bucket waits for its reconciles, before it goes without their keys. In milliseconds, like the next two. */
const drainTime = 200;
const drainPoll = 20;
const finishPoll = 100;

/** The roster is one object, of limited size. With more keys at work than this, buckets wait. */
const mostFinishing = 256;

/** A round writes no more Leases of each sort than this, so that those of many runnables cannot hold up the buckets. */
const mostAtOnce = 128;

/** Buckets go to the members that are best able to work. */
const preference: readonly Standing["state"][] = ["ready", "partial", "warming"];

const bucketSeats = Array.from({ length: bucketCount }, (_, bucket) => `bucket-${String(bucket).padStart(2, "0")}`);

export const leaderSeat = "leader";

/** What a dealer works with, and the replica that it works for. */
export interface DealerOptions {
  readonly lease: ResolvedLease;
  readonly roster: Roster;
  readonly seats: Seats;
  readonly fence: LeaseFence;
  readonly clock: Clock;
  readonly log: Logger;
  /** Is notified of whatever may call for another round. */
  readonly changed: Notifier;
  state(): Standing["state"];
  /** The seats other than buckets that the replica wants, or is still using, each with the owner to write in. */
  wanted(): ReadonlyMap<string, string | undefined>;
  /** The keys that something is at work on. */
  busyKeys(): Iterable<string>;
  /** Called when `holding` or `has` may have changed. */
  onChange(): void;
  onForbidden(error: Error): void;
}

export class Dealer {
  holding: Holding = new Holding();
  /** Whether the last round found nothing to do or to wait for. */
  settled = false;
  readonly #options: DealerOptions;
  readonly #id: string;
  readonly #log: ThrottledLog;
  /** The seats that it has taken, and not begun to give up. */
  readonly #held = new Set<string>();
  /** When it began to give up each seat that still names it. */
  readonly #leaving = new Map<string, number>();
  /** What the roster is known to say of it. */
  #announced: Standing | undefined;
  #checkedAt: number;
  /** Whether its caches have been warm during this membership. */
  #wasWarm = false;
  /** Since when other members have been better able to work. */
  #outrankedAt: number | undefined;

  constructor(options: DealerOptions) {
    this.#options = options;
    this.#id = options.roster.id;
    this.#log = new ThrottledLog(options.log, options.clock);
    this.#checkedAt = options.clock.monotonic();
  }

  has(seat: string): boolean {
    return this.#held.has(seat);
  }

  /** Whether no live member has a seat. */
  isFree(seat: string): boolean {
    return this.#holderOf(seat) === undefined;
  }

  /** Resolves when the fence has ended. */
  async run(): Promise<void> {
    const { fence, seats, changed, clock, lease } = this.#options;
    await seats.informer.whenSynced(fence.signal).catch(() => {});
    for (let misses = 0; fence.isValid();) {
      let ms: number | undefined;
      try {
        ms = await this.#round({ signal: fence.signal, timeout: Math.ceil(lease.renewDeadline / 2) });
      } catch (error) {
        if (fence.signal.aborted) return;
        if (isApiError(error, "Forbidden")) return this.#options.onForbidden(error);
        this.#log.report("warn", "round", "Cannot take or hand over buckets", { reason: (error as Error).message });
      }
      misses = ms === undefined ? misses + 1 : 0;
      if (ms !== undefined) await changed.wait(fence.signal, { clock, ms });
      else await sleep(clock, backoffDelay({ initial: 5, max: lease.retryPeriod / 4 }, misses), fence.signal);
    }
  }

  /** Gives how soon another is due if nothing changes, or nothing if another replica wrote first. */
  async #round(call: CallOptions): Promise<number | undefined> {
    const { roster, seats, fence, clock, lease } = this.#options;
    this.settled = false;
    const stolen = this.#held.values().find((seat) => seats.wasTakenFrom(seat, this.#id));
    if (stolen) {
      fence.end(new Error(`Someone else has written the Lease of ${stolen}`));
      return 0;
    }
    for (const member of roster.members) if (roster.timeLeft(member) <= 0) await this.#expel(member, call);
    seats.forgetDeleted(lease.duration, (id) => !this.#isMember(id));

    const { wanted, uneven } = this.#plan();
    for (const seat of this.#held) if (!wanted.has(seat)) this.#held.delete(seat);
    this.#publish();
    const busy = await this.#announce(call);
    const done = await Promise.allSettled([
      this.#giveUp(wanted, busy, call),
      this.#take(wanted, call),
      this.#sweep(call),
    ]);
    for (const result of done) if (result.status === "rejected") throw result.reason;

    const raced = done.some((result) => result.status === "fulfilled" && !result.value);
    const waits = raced || uneven || !this.#holderOf(leaderSeat);
    if (waits) this.#checkWatch();
    else this.#checkedAt = clock.monotonic();
    this.settled = !waits && this.#leaving.size === 0 && this.#announced?.state === this.#options.state();
    if (raced) return undefined;
    if (this.#leaving.size > 0) return drainPoll;
    return Math.min(
      busy.length > 0 ? finishPoll : lease.retryPeriod,
      ...roster.members.map((each) => roster.timeLeft(each)),
    );
  }

  /** The seats that this member is to have, and whether it has yet to come to its share. */
  #plan(): { wanted: Set<string>; uneven: boolean } {
    const { roster, clock, lease } = this.#options;
    // One that has missed two renewals keeps its buckets until it expires, but is dealt no more.
    const live = roster.members
      .filter(({ id, seenAt }) => id === this.#id || clock.monotonic() - seenAt < 2.5 * lease.retryPeriod)
      .map(({ id, state }) => ({ id, state: id === this.#id ? this.#options.state() : state }));
    const best = preference.find((state) => live.some((member) => member.state === state));
    const candidates = live.filter(({ state }) => state === best).map(({ id }) => id);
    // Nobody is left to hand anything to.
    if (candidates.length === 0) return { wanted: new Set(this.#held), uneven: false };
    const plan = deal(
      bucketSeats.map((seat) => this.#holderOf(seat)),
      candidates,
    );
    const stays = this.#staysOn(candidates.includes(this.#id));
    const buckets = bucketSeats.filter((seat, bucket) => plan[bucket] === this.#id || (stays && this.#held.has(seat)));
    const others = [...this.#options.wanted().keys()];
    const free = others.filter((seat) => (this.#holderOf(seat) ?? this.#id) === this.#id);
    const share = sharesOf(bucketCount, candidates).get(this.#id) ?? 0;
    return { wanted: new Set([...buckets, ...free]), uneven: buckets.length !== share };
  }

  /**
   * Whether it keeps its buckets although it is no candidate. A restart of one runnable, or a gate that opens a moment
   * sooner elsewhere, must not move them all away and back.
   */
  #staysOn(isCandidate: boolean): boolean {
    const { clock, lease } = this.#options;
    const state = this.#options.state();
    this.#wasWarm ||= state !== "warming";
    this.#outrankedAt = isCandidate ? undefined : (this.#outrankedAt ?? clock.monotonic());
    if (this.#outrankedAt === undefined || state === "leaving" || !this.#wasWarm) return false;
    return clock.monotonic() - this.#outrankedAt < 2.5 * lease.retryPeriod;
  }

  /** Tells the others how it stands. Gives the hashes of the keys that are at work outside its buckets. */
  async #announce(call: CallOptions): Promise<number[]> {
    const { roster } = this.#options;
    const hashes = new Set<number>();
    for (const key of this.#options.busyKeys()) {
      const hash = hashOf(key);
      if (!this.holding.buckets.has(bucketOf(hash))) hashes.add(hash);
    }
    const busy = [...hashes].sort((a, b) => a - b);
    // Of the buckets that it has yet to release, those that are still being waited for need no mention.
    const due = busy.filter((hash) => !this.#isDraining(bucketSeats[bucketOf(hash)]!));
    const finishing = due.length > mostFinishing ? roster.standing.finishing : due;
    const standing = { state: this.#options.state(), finishing };
    if (deepEqual(standing, this.#announced)) return busy;
    this.#announced = undefined;
    roster.standing = standing;
    if (typeof (await roster.tryAcquireOrRenew(true, call)) === "number") this.#announced = standing;
    return busy;
  }

  #isDraining(seat: string): boolean {
    if (this.#options.seats.holderOf(seat) !== this.#id) return false;
    const now = this.#options.clock.monotonic();
    // A release may be on its way, so the keys that the roster names stay named.
    const named = this.#options.roster.standing.finishing.some((hash) => bucketSeats[bucketOf(hash)] === seat);
    return !named && now - (this.#leaving.get(seat) ?? now) < drainTime;
  }

  /** Releases each unwanted seat once the roster names all its keys that are at work. Gives false if it was raced. */
  async #giveUp(wanted: ReadonlySet<string>, busy: readonly number[], call: CallOptions): Promise<boolean> {
    const { seats, clock } = this.#options;
    const named = new Set(this.#announced?.finishing);
    const inUse = new Set(busy.filter((hash) => !named.has(hash)).map((hash) => bucketSeats[bucketOf(hash)]));
    const surplus = [...new Set([...bucketSeats, ...seats.all])]
      .filter((seat) => !wanted.has(seat) && seats.holderOf(seat) === this.#id)
      .slice(0, mostAtOnce);
    for (const seat of this.#leaving.keys()) if (!surplus.includes(seat)) this.#leaving.delete(seat);
    for (const seat of surplus) if (!this.#leaving.has(seat)) this.#leaving.set(seat, clock.monotonic());
    return allSucceed(
      surplus.filter((seat) => !inUse.has(seat)).map((seat) => seats.release(seat, seats.get(seat), call)),
    );
  }

  /** Takes the wanted seats that it lacks, and writes anew those whose Lease was deleted. Gives false if it was raced. */
  async #take(wanted: ReadonlySet<string>, call: CallOptions): Promise<boolean> {
    const { roster, seats } = this.#options;
    const owners = this.#options.wanted();
    const lacking = [...wanted]
      .filter((seat) => !this.#held.has(seat) || !seats.get(seat) || seats.ownerOf(seat) !== owners.get(seat))
      .map((seat) => ({ seat, lease: seats.get(seat), holder: seats.holderOf(seat) }));
    if (lacking.length === 0) return true;
    // A roster that is newer than a Lease has its holder unless that has gone, and names the keys that were left out.
    await roster.refresh(call);
    const takes = lacking.slice(0, mostAtOnce).map(async ({ seat, lease, holder }) => {
      if (holder !== this.#id && this.#isMember(holder)) return false;
      const taken = await seats.take(seat, lease, this.#id, call, owners.get(seat));
      if (taken) this.#held.add(seat);
      return taken;
    });
    return (await allSucceed(takes).finally(() => this.#publish())) && lacking.length <= mostAtOnce;
  }

  /** The leader deletes the Leases that are of no more use: those of runnables that have stopped. */
  async #sweep(call: CallOptions): Promise<boolean> {
    const { roster, seats } = this.#options;
    if (!this.#held.has(leaderSeat)) return true;
    const unused = seats.all.filter((seat) => !bucketSeats.includes(seat) && !this.#holderOf(seat));
    const wanted = this.#options.wanted();
    const leases = unused.filter((seat) => !wanted.has(seat)).map((seat) => seats.get(seat)!);
    if (leases.length === 0) return true;
    await roster.refresh(call);
    const free = leases.filter(({ spec }) => !this.#isMember(spec?.holderIdentity));
    return allSucceed(free.slice(0, mostAtOnce).map((lease) => seats.delete(lease, call)));
  }

  async #expel(member: Member, call: CallOptions): Promise<void> {
    const { roster, log } = this.#options;
    await roster.expel(member, call);
    if (!this.#isMember(member.id))
      log.info({ replica: member.id }, "A replica has gone silent, and its buckets are free");
  }

  /** A watch that has stalled would hide the release that it waits for. */
  #checkWatch(): void {
    const { seats, clock, lease, fence } = this.#options;
    if (clock.monotonic() - this.#checkedAt < lease.retryPeriod) return;
    this.#checkedAt = clock.monotonic();
    seats.informer.catchUp(fence.signal).catch(() => {});
  }

  #publish(): void {
    const buckets = bucketSeats.flatMap((seat, bucket) => (this.#held.has(seat) ? [bucket] : []));
    const others = this.#options.roster.members.filter(({ id }) => id !== this.#id);
    this.holding = new Holding(
      buckets,
      others.flatMap(({ finishing }) => finishing),
    );
    this.#options.onChange();
  }

  /** `undefined` if the seat is free. */
  #holderOf(seat: string): string | undefined {
    if (this.#held.has(seat)) return this.#id;
    const holder = this.#options.seats.holderOf(seat);
    return this.#isMember(holder) ? holder : undefined;
  }

  #isMember(id: string | undefined): boolean {
    return !!id && this.#options.roster.members.some((member) => member.id === id);
  }
}

/** Waits for all, so that no write of one round is under way in the next. */
async function allSucceed(writes: Promise<boolean>[]): Promise<boolean> {
  await Promise.allSettled(writes);
  return (await Promise.all(writes)).every(Boolean);
}
