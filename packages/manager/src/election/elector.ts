import { aborted, compareVersions, microTime, sleep } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import type { Cache } from "@keelson/cache";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { gate } from "../runnable/gate.ts";
import type { GateControl } from "../runnable/gate.ts";
import type { ResolvedLease } from "../config/options.ts";
import type { Peers } from "./peers.ts";
import { grace } from "../config/shutdown.ts";
import { Term } from "./fence.ts";

/** What an elector works with. */
export interface ElectorOptions {
  readonly lease: ResolvedLease & { readonly namespace: string };
  readonly identity: string;
  /** One that no rate limit or other traffic can hold up. */
  readonly client: Client;
  readonly cache: Cache;
  readonly clock: Clock;
  readonly log: Logger;
  /** Resolves once no leader-only work is under way. */
  readonly workEnded: () => Promise<unknown>;
  /** Tells of Leases that exclude this one. */
  readonly peers?: Pick<Peers, "rivals">;
}

/** The last record seen, and when it was first seen. Its own times are never compared with a clock. */
interface Sighting {
  readonly lease: Lease;
  readonly at: number;
  readonly deleted?: boolean;
}

/** The duration in a released record. A leader writes client-go's, and one that stepped back for a rival another. */
const released = { byLeader: 1, unused: 2 };

/** Competes for a Lease by client-go's rules, so that either can take over from the other. */
export class Elector {
  readonly gate: GateControl = gate("leader", { reason: "the Lease has not been read yet" });
  /** The present spell of leadership. */
  term: Term | undefined;
  readonly #options: ElectorOptions;
  readonly #retired = new AbortController();
  readonly #closed = new AbortController();
  #wake = new AbortController();
  #seen: Sighting | undefined;
  /** Whether a write of ours may have reached the Lease. */
  #claimed = false;
  #complaint: string | undefined;
  /** Why it must not lead although its own Lease is free. */
  #opposition: string | undefined;
  /** When a leader last released the Lease, by its own clock. */
  #releasedAt = -Infinity;
  #running: Promise<void> | undefined;

  constructor(options: ElectorOptions) {
    this.#options = options;
  }

  /** Whether it has yet to learn who leads. */
  get deciding(): boolean {
    return !this.term && !this.#opposition && this.#heldFor() <= 0 && !this.#retired.signal.aborted;
  }

  /** Whether its last try to take or renew the Lease failed, and no other replica is known to hold it. */
  get failing(): boolean {
    return this.#complaint !== undefined && this.#heldFor() <= 0;
  }

  start(): void {
    this.#running = this.#run();
  }

  /** Stops competing, but goes on renewing a lease that it holds. */
  retire(): void {
    this.#retired.abort();
    this.#wake.abort();
  }

  /** Stops renewing. With `release`, which is safe only once all leader-only work has ended, frees the Lease. */
  async close({ release }: { release: boolean }): Promise<void> {
    this.retire();
    this.#closed.abort();
    this.term?.end(new Error("The manager has stopped leading"));
    await this.#running;
    if (release && this.#claimed) await this.#release();
  }

  async #run(): Promise<void> {
    const { cache, lease, clock, workEnded } = this.#options;
    const informer = cache.watch({ kind: Lease, namespace: lease.namespace, names: [lease.name] });
    informer.subscribe(({ old, object }) => {
      if (object) this.#see(object);
      else if (old?.metadata.uid === this.#seen?.lease.metadata.uid) this.#seeDeleted();
      if (this.#heldFor() <= 0) this.#wake.abort();
      else this.#yield();
    });
    const watching = (): boolean => informer.synced && cache.status().every(({ state }) => state === "watching");
    const retired = aborted(this.#retired.signal);
    try {
      while (!this.#retired.signal.aborted) {
        const opposed = this.#opposition !== undefined && (await this.#isOpposed());
        const wonAt = opposed ? undefined : await this.#attempt(this.#retired.signal, lease.renewDeadline / 2);
        // Each side writes its Lease before it reads the other's, so they cannot both miss each other.
        if (wonAt !== undefined && !this.#followsLeader() && (await this.#isOpposed()))
          await this.#release(released.unused);
        else if (wonAt !== undefined && !this.#retired.signal.aborted) {
          await this.#lead(wonAt);
          // A replica whose work is stuck must not win again.
          if (!this.#retired.signal.aborted) await Promise.race([workEnded(), retired]);
          continue;
        }
        // While the watch shows renewals there is nothing to ask. A silent watch costs one lease duration at most.
        do {
          const left = this.#heldFor();
          const poll = lease.retryPeriod * (1 + 0.2 * Math.random());
          this.#wake = new AbortController();
          if (this.#retired.signal.aborted) return;
          await sleep(clock, left > 0 ? Math.min(left, poll) : poll, this.#wake.signal);
        } while (this.#heldFor() > 0 && watching());
      }
    } finally {
      informer.release();
    }
  }

  /** Whether a leader released the Lease within the last second, for which rivals still count it as held. */
  #followsLeader(): boolean {
    return Math.abs(this.#options.clock.now() - this.#releasedAt) < 1000;
  }

  /** Whether the same objects may be served under other Leases, as while shards are turned on or off. */
  async #isOpposed(): Promise<boolean> {
    const { peers, lease, log } = this.#options;
    const { signal } = this.#retired;
    let reason: string | undefined;
    try {
      const rivals = (await peers?.rivals({ signal, timeout: Math.ceil(lease.renewDeadline / 2) })) ?? [];
      if (rivals.length > 0) {
        reason = `shards are being turned on or off, and this operator still leads under ${rivals.join(", ")}. Stop the Deployments that it no longer has`;
      }
    } catch (error) {
      if (signal.aborted) return true;
      const cause = `the other Leases cannot be listed: ${(error as Error).message}`;
      // Rights from before an upgrade must not stop an operator whose shards have not changed.
      if (isApiError(error, "Forbidden")) log.warn(`Leading although ${cause}. Apply the manifests again`);
      else reason = cause;
    }
    if (reason && reason !== this.#opposition) log.warn(`Not leading, since ${reason}`);
    if (reason) this.gate.close(reason);
    this.#opposition = reason;
    return reason !== undefined;
  }

  async #lead(wonAt: number): Promise<void> {
    const { lease, clock, log, identity } = this.#options;
    if (clock.monotonic() >= wonAt + lease.renewDeadline) return;
    const term = new Term(clock, wonAt + lease.renewDeadline, () => {
      this.term = undefined;
      const closed = this.#closed.signal.aborted;
      if (!closed) log.warn({ reason: (term.ended.reason as Error).message }, "Lost the lease; stopping leader work");
      this.gate.close(closed ? "the manager has stopped" : "the lease was lost");
    });
    this.term = term;
    log.info({ identity }, "Became the leader");
    this.gate.open();

    for (let next = wonAt + lease.retryPeriod; ;) {
      await sleep(clock, next - clock.monotonic(), term.ended);
      if (!term.holds()) return;
      const began = clock.monotonic();
      // Half of what is left, so that a request that hangs leaves time for another.
      const renewedAt = await this.#attempt(term.ended, Math.max(term.left / 2, lease.retryPeriod / 2), true);
      if (renewedAt !== undefined) term.extend(renewedAt + lease.renewDeadline);
      else if (this.#heldFor() > 0) this.#yield();
      next =
        began + (renewedAt === undefined ? Math.min(lease.retryPeriod, lease.renewDeadline / 10) : lease.retryPeriod);
    }
  }

  #yield(): void {
    this.term?.end(new Error(`The lease is now held by ${this.#holder()}`));
  }

  /** Takes or renews the Lease. Gives the time just before the write was sent, if it succeeded. */
  async #attempt(signal: AbortSignal, timeout: number, renewing = false): Promise<number | undefined> {
    const { client, lease, log } = this.#options;
    const call = { signal, timeout: Math.ceil(timeout) };
    try {
      // The last copy spares a GET. If it is out of date the write conflicts.
      const last = this.#seen;
      if (last && !last.deleted && (renewing || !this.#holder())) {
        const sentAt = this.#heldFor() > 0 ? undefined : await this.#claim(last.lease, call);
        if (sentAt !== undefined) return sentAt;
      }
      const before = this.#seen;
      const current = await client.get(Lease, { namespace: lease.namespace, name: lease.name }, call);
      // The watch may have shown something newer meanwhile.
      if (current) this.#see(current, this.#seen === before);
      else this.#seeDeleted();
      if (this.#heldFor() <= 0) return await this.#claim(current && this.#seen?.lease, call);
      this.#complaint = undefined;
      if (!renewing) this.gate.close(`${this.#holder()} holds the Lease`);
    } catch (error) {
      if (signal.aborted) return undefined;
      const { message } = error as Error;
      const kind = isApiError(error) ? message : "unreachable";
      log[this.#complaint === kind ? "debug" : "warn"](
        { reason: message },
        `Cannot ${renewing ? "renew" : "take"} the Lease`,
      );
      this.#complaint = kind;
      if (!renewing) this.gate.close(`cannot take the Lease: ${message}`);
    }
    return undefined;
  }

  /** Writes this replica in as the holder. Gives `undefined` if someone else wrote first. */
  async #claim(
    current: Lease | undefined,
    call: { signal: AbortSignal; timeout: number },
  ): Promise<number | undefined> {
    const { client, lease, clock, identity } = this.#options;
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
    const sentAt = clock.monotonic();
    this.#claimed = true;
    try {
      const written = current
        ? await client.update(Lease, { metadata: current.metadata, spec }, call)
        : await client.create(Lease, { metadata: { namespace: lease.namespace, name: lease.name }, spec }, call);
      this.#see(written, true);
      this.#complaint = undefined;
      return sentAt;
    } catch (error) {
      // To a create, NotFound says that the namespace is missing, which no other replica will mend.
      const lost = current ? ["Conflict", "NotFound"] : ["AlreadyExists"];
      if (lost.some((reason) => isApiError(error, reason))) return undefined;
      throw error;
    }
  }

  async #release(leaseDurationSeconds = released.byLeader): Promise<void> {
    const { client, lease, clock, log, identity } = this.#options;
    const limit = new AbortController();
    const cancel = clock.after(grace.release, () => limit.abort(new Error("the API server did not answer in time")));
    const call = { signal: limit.signal };
    try {
      let current = this.#holder() === identity ? this.#seen?.lease : undefined;
      for (;;) {
        current ??= await client.get(Lease, { namespace: lease.namespace, name: lease.name }, call);
        if (current?.spec?.holderIdentity !== identity) return;
        const now = microTime(clock.now());
        const spec = { ...current.spec, holderIdentity: "", leaseDurationSeconds, acquireTime: now, renewTime: now };
        try {
          await client.update(Lease, { metadata: current.metadata, spec }, call);
          return log.info("Released the Lease");
        } catch (error) {
          if (!isApiError(error, "Conflict")) throw error;
          current = undefined;
        }
      }
    } catch (error) {
      log.warn(
        { reason: (error as Error).message },
        "Cannot release the Lease; the next leader waits for it to expire",
      );
    } finally {
      cancel();
    }
  }

  /** Notes a record. One from the watch may be older than a reply that was already seen. */
  #see(lease: Lease, fresh = false): void {
    const last = this.#seen;
    const order = last && compareVersions(lease.metadata.resourceVersion, last.lease.metadata.resourceVersion);
    if (last && !fresh && (order ?? 0) <= 0) return;
    const same = last && !last.deleted && recordOf(last.lease) === recordOf(lease);
    const { holderIdentity, leaseDurationSeconds, renewTime = "" } = lease.spec ?? {};
    if (!holderIdentity && leaseDurationSeconds === released.byLeader) this.#releasedAt = Date.parse(renewTime);
    this.#seen = { lease, at: same ? last.at : this.#options.clock.monotonic() };
    if (!this.term && this.#heldFor() > 0) this.gate.close(`${this.#holder()} holds the Lease`);
  }

  /** The holder of a deleted Lease leads on until it notices, so its time starts again. */
  #seeDeleted(): void {
    if (!this.#seen || this.#seen.deleted) return;
    this.#seen = { ...this.#seen, deleted: true, at: this.#options.clock.monotonic() };
  }

  #holder(): string | undefined {
    return this.#seen?.lease.spec?.holderIdentity || undefined;
  }

  /** How much longer another replica may be leading. */
  #heldFor(): number {
    const holder = this.#holder();
    if (!this.#seen || !holder || holder === this.#options.identity) return 0;
    const duration = (this.#seen.lease.spec?.leaseDurationSeconds ?? 0) * 1000;
    return this.#seen.at + duration - this.#options.clock.monotonic();
  }
}

function recordOf({ spec }: Lease): string {
  return [spec?.holderIdentity, spec?.leaseDurationSeconds, spec?.acquireTime, spec?.renewTime].join(" ");
}
