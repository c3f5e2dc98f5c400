// `--active-active`: every replica works, on its share of the keys. It is loaded only with that flag.
//
//   roster.ts    who the members are, in the operator's own Lease. The ordinary elector joins, renews and leaves
//   seats.ts     the Leases of the buckets and of the leader
//   dealer.ts    which of them this member takes and gives up
//   share.ts     when a runnable may work on a key that has come
//
// This file makes two gates of them: membership, for runnables that are spread, and leadership, for the others.
import { digest, Notifier } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import type { Client } from "@keelson/client";
import type { ConnectedCluster } from "../../cluster/cluster.ts";
import type { ResolvedOptions } from "../../config/options.ts";
import { gracePeriods } from "../../config/shutdown.ts";
import { gate } from "../../runnable/gate.ts";
import type { GateControl } from "../../runnable/gate.ts";
import type { Fence, Leadership, Readiness, Sharing } from "../../runnable/leadership.ts";
import type { Gate, KeyShare, KeyWorker, Metrics } from "../../runnable/runnable.ts";
import { Elector } from "../elector.ts";
import type { Candidacy } from "../elector.ts";
import { bucketCount, scheme } from "./buckets.ts";
import { Dealer, leaderSeat } from "./dealer.ts";
import { Roster } from "./roster.ts";
import { keepSeat, Seats } from "./seats.ts";
import { Holding, Share } from "./share.ts";

const runsElsewhere = "another replica may be running it";

/** For the last member to delete the Leases of the buckets, during the time that a shutdown leaves to lingering servers. */
const cleanUpTime = gracePeriods.lastRequests + gracePeriods.forced;

export interface GroupOptions {
  readonly log: Logger;
  readonly metrics: Metrics;
  /** The names of the runnables that have keys and yet stay with the leader. */
  readonly unspread: readonly string[];
  fail(this: void, error: unknown): void;
}

export class Group implements Candidacy, Sharing {
  readonly name = "leader";
  readonly sharing: Sharing = this;
  readonly membership: Leadership;
  readonly lease: Elector["lease"];
  readonly peers: Elector["peers"];
  fence: Fence | undefined;
  readonly #options: GroupOptions;
  readonly #client: Client;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #elector: Elector;
  readonly #gate = gate(this.name, { reason: "the Lease has not been read yet" });
  readonly #changed = new Notifier();
  readonly #shares = new Set<Share>();
  /** The gates of `exclusive`, each with its seat, and its owner as `NAMESPACE/NAME`. */
  readonly #exclusive = new Map<GateControl, { readonly seat: string; readonly owner: string | undefined }>();
  #roster!: Roster;
  #seats: Seats | undefined;
  #dealer: Dealer | undefined;
  #dealing: Promise<void> | undefined;
  #readiness: Readiness = "warming";
  #leaving = false;
  #mayLead = true;
  #workEnded: (of?: Leadership) => Promise<boolean> = () => Promise.resolve(true);
  #aside: { readonly message: string; readonly until: number } | undefined;
  /** Of its entry in the roster, as last seen. */
  #renewal = 0;
  #warnedOf: string | undefined;

  constructor(cluster: ConnectedCluster, resolved: ResolvedOptions, options: GroupOptions) {
    // A controller that one release spreads and another does not would have each key on two replicas.
    const pinned = options.unspread.length > 0 ? `-${digest(options.unspread.toSorted()).slice(0, 10)}` : "";
    const identity = `active-active-${scheme}${pinned}`;
    const elector = new Elector(cluster, resolved, options.log, {
      name: "member",
      won: "Joined the active replicas",
      lock: (given) => {
        const onObserved = (): void => {
          given.onObserved();
          this.#onRoster(identity);
        };
        return (this.#roster = new Roster({ ...given, identity, onObserved }, given.identity));
      },
    });
    this.#roster.excuse = () => this.#excuse();
    this.#elector = elector;
    this.#options = options;
    this.#client = cluster.client.with({ urgent: true });
    this.#clock = cluster.clock;
    this.lease = elector.lease;
    this.peers = elector.peers;
    this.#log = options.log.child({ lease: `${this.lease.namespace}/${this.lease.name}` });
    elector.subscribe(() => this.#onMembership());
    this.membership = membershipOf(elector);
    this.#observe(options.metrics);
  }

  get isOpen(): boolean {
    return this.fence?.isValid() ?? false;
  }

  get reason(): string {
    return this.#gate.reason;
  }

  subscribe(listener: () => void): () => void {
    return this.#gate.subscribe(listener);
  }

  get undecided(): boolean {
    if (!this.#dealer) return this.#elector.undecided;
    return !this.#dealer.settled || this.#changed.pending || this.#shares.values().some((each) => each.catchingUp);
  }

  get failing(): boolean {
    return this.#elector.failing;
  }

  get buckets(): { held: number; of: number } | undefined {
    return this.#dealer && { held: this.#dealer.holding.buckets.size, of: bucketCount };
  }

  start(workEnded: (of?: Leadership) => Promise<boolean>): void {
    const onChange = (): void => this.#changed.notify();
    this.#seats = new Seats({ lease: this.lease, client: this.#client, clock: this.#clock, log: this.#log, onChange });
    this.#workEnded = workEnded;
    this.#elector.start(() => Promise.all([workEnded(), this.#dealing]));
  }

  /** The buckets go at once, and leadership as soon as the leader's own work has ended. */
  stopCampaigning(): void {
    this.#elector.stopCampaigning();
    this.#leaving = true;
    this.#mayLead = this.fence !== undefined;
    this.#changed.notify();
    void this.#workEnded(this).then((ended) => {
      this.#mayLead &&= !ended;
      this.#changed.notify();
    });
  }

  async close(options: { release: boolean }): Promise<void> {
    const seats = this.#seats;
    // A replica that joins later writes a seat before it uses it, so that the deletion of these versions fails.
    const leases = this.#dealer ? seats!.informer.list() : [];
    await this.#elector.close(options);
    await this.#dealing;
    if (options.release && this.#roster.holder === undefined) {
      const call = { signal: AbortSignal.timeout(cleanUpTime) };
      await Promise.allSettled(leases.map((lease) => seats!.delete(lease, call)));
    }
    seats?.close();
  }

  report(readiness: Readiness): void {
    if (readiness === this.#readiness) return;
    this.#readiness = readiness;
    this.#changed.notify();
  }

  join(worker: KeyWorker): KeyShare {
    const share: Share = new Share(worker, {
      exclusive: (name, owner) => this.#exclusiveGate(name, owner?.namespace && `${owner.namespace}/${owner.name}`),
      release: () => void this.#shares.delete(share),
      onError: this.#options.fail,
    });
    this.#shares.add(share);
    share.update(this.#dealer?.holding ?? new Holding());
    return share;
  }

  #exclusiveGate(name: string, owner: string | undefined): Gate & { release(): void } {
    const control = gate("exclusive", { reason: runsElsewhere });
    this.#exclusive.set(control, { seat: keepSeat + digest(name).slice(0, 20), owner: owner || undefined });
    this.#changed.notify();
    const release = (): void => {
      this.#exclusive.delete(control);
      this.#changed.notify();
    };
    return Object.assign(control, { release });
  }

  #wantedSeats(): Map<string, string | undefined> {
    const wanted = new Map<string, string | undefined>(this.#mayLead ? [[leaderSeat, undefined]] : []);
    for (const { seat, owner } of this.#exclusive.values()) if (!wanted.has(seat)) wanted.set(seat, owner);
    return wanted;
  }

  #onRoster(identity: string): void {
    const { holder, members, id } = this.#roster;
    const renewal = members.find((member) => member.id === id)?.renewal ?? 0;
    // No Lease can then say what the other members hold, so it waits until they have all noticed or expired.
    if (renewal < this.#renewal) this.#standAside("The Lease has been edited, or restored from a backup");
    this.#renewal = renewal;
    if (holder && holder !== identity && holder !== this.#warnedOf) {
      this.#warnedOf = holder;
      const how = holder.startsWith("active-active-")
        ? `replicas that divide the keys in another way (${holder}, where this one has ${identity})`
        : `${holder}, which runs without --active-active`;
      this.#log.warn(`Standing by, since the Lease is held by ${how}. This replica works once that has ended`);
    }
    this.#changed.notify();
  }

  #onMembership(): void {
    const { fence } = this.#elector;
    if (fence && !this.#dealer) {
      this.#dealer = new Dealer({
        lease: this.lease,
        roster: this.#roster,
        seats: this.#seats!,
        fence,
        clock: this.#clock,
        log: this.#log,
        changed: this.#changed,
        state: () => (this.#leaving ? "leaving" : this.#readiness),
        wanted: () => this.#wantedSeats(),
        busyKeys: () => this.#shares.values().flatMap(({ worker }) => worker.busyKeys()),
        onChange: () => this.#publish(),
        onForbidden: (error) => this.#standAside(lacksRight(error.message)),
      });
      this.#dealing = this.#dealer.run().catch(this.#options.fail);
    } else if (!fence && this.#dealer) {
      this.#dealer = undefined;
      this.#roster.endTerm();
    }
    this.#publish();
  }

  /** Ends its membership, if it has one, and does not join again for the duration of a Lease. */
  #standAside(message: string): void {
    const { fence } = this.#elector;
    if (!fence?.isValid()) return;
    this.#aside = { message, until: this.#clock.monotonic() + this.lease.duration };
    fence.end(new Error(message));
  }

  #excuse(): string | undefined {
    if (this.#aside && this.#clock.monotonic() < this.#aside.until) return this.#aside.message;
    const refusal = this.#seats?.refusal;
    return refusal && lacksRight(refusal);
  }

  /** Passes on what the dealer holds. */
  #publish(): void {
    const dealer = this.#dealer;
    for (const share of this.#shares) share.update(dealer?.holding ?? new Holding());
    for (const [control, { seat, owner }] of this.#exclusive) {
      // While a seat changes hands, the namesakes of its last owner run on.
      if (!dealer || dealer.isFree(seat)) continue;
      if (dealer.has(seat) || areNamesakes(owner, this.#seats!.ownerOf(seat))) control.open();
      else if (control.isOpen) control.close(runsElsewhere);
    }
    const member = this.#elector.fence;
    if (!member || !dealer?.has(leaderSeat)) {
      const leader = this.#seats?.holderOf(leaderSeat);
      this.fence = undefined;
      this.#gate.close(member ? (leader ? `${leader} leads` : "no replica leads yet") : this.#elector.reason);
    } else if (!this.fence) {
      // Leadership ends with the membership, or else after its work has.
      this.fence = { acquiredAt: this.#clock.monotonic(), signal: member.signal, isValid: () => member.isValid() };
      this.#log.info("Became the leader");
      this.#gate.open();
    }
  }

  #observe(metrics: Metrics): void {
    const labelNames = ["name"];
    const held = metrics.gauge({ name: "keelson_buckets_held", help: "Buckets that this replica holds.", labelNames });
    const all = metrics.gauge({ name: "keelson_buckets", help: "Buckets that the active replicas share.", labelNames });
    metrics.onScrape(() => {
      const { buckets } = this;
      held.set({ name: this.lease.name }, buckets?.held ?? 0);
      all.set({ name: this.lease.name }, buckets?.of ?? 0);
    });
  }
}

/** A member without its rights would keep out the replicas that can work, as when the mode is being switched off. */
function lacksRight(refusal: string): string {
  return `--active-active lacks a right on Leases, which keelson manifests --active-active grants: ${refusal}`;
}

/** Work comes to a member at any time, so no list is known to be newer than what another replica wrote. */
function membershipOf(elector: Elector): Leadership {
  return {
    name: elector.name,
    get isOpen() {
      return elector.isOpen;
    },
    get reason() {
      return elector.reason;
    },
    get fence() {
      const { fence } = elector;
      return fence && { acquiredAt: Infinity, signal: fence.signal, isValid: () => fence.isValid() };
    },
    subscribe: (listener) => elector.subscribe(listener),
  };
}

/** Whether two owners have one name, in different namespaces. */
function areNamesakes(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && b !== undefined && a !== b && a.split("/")[1] === b.split("/")[1];
}
