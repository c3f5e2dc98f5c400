// Leader election: the loop that campaigns for the Lease, renews it and releases it. `lease-lock.ts` reads and writes
// the record, and `fence.ts` is the right to write while this replica leads.
//
// - A fence's deadline counts from before the renewal was sent, so it passes before another replica may take over.
// - After a loss the replica campaigns again only once its leader-only work has ended.
// - The Lease is released only when the caller says that this work has ended.
import { aborted, helpAt, jittered, Notifier, sleep } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import { Lease } from "@keelson/api/kinds";
import { createCache } from "@keelson/cache";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import type { ConnectedCluster } from "../cluster/cluster.ts";
import type { ResolvedLease, ResolvedOptions } from "../config/options.ts";
import { gracePeriods } from "../config/shutdown.ts";
import { gate } from "../runnable/gate.ts";
import type { GateControl } from "../runnable/gate.ts";
import type { Leadership } from "../runnable/leadership.ts";
import { LeaseFence } from "./fence.ts";
import { LeaseLock } from "./lease-lock.ts";
import type { LeaseLockOptions } from "./lease-lock.ts";
import { Peers } from "./peers.ts";

/** A replica's bid for the right to work, as the manager drives it. */
export interface Candidacy extends Leadership {
  readonly lease: ResolvedLease & { readonly namespace: string };
  readonly peers: Peers;
  readonly undecided: boolean;
  readonly failing: boolean;
  /** How many buckets it holds, while it is one of several active replicas. */
  readonly buckets?: { readonly held: number; readonly of: number } | undefined;
  /** `workEnded` resolves once no work that needs this leadership, or any, is under way, and tells if all really ended. */
  start(workEnded: (of?: Leadership) => Promise<boolean>): void;
  stopCampaigning(): void;
  close(options: { release: boolean }): Promise<void>;
}

/** What holding the Lease means. */
interface Role {
  /** Of its gate. */
  readonly name: string;
  /** The log's message. */
  readonly won: string;
  lock(options: LeaseLockOptions): LeaseLock;
}

const leader: Role = { name: "leader", won: "Became the leader", lock: (options) => new LeaseLock(options) };

export class Elector implements Candidacy {
  readonly name: string;
  readonly lease: ResolvedLease & { readonly namespace: string };
  readonly peers: Peers;
  fence: LeaseFence | undefined;
  readonly #identity: string;
  readonly #client: Client;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #lock: LeaseLock;
  readonly #gate: GateControl;
  readonly #won: string;
  /** Aborted when it stops campaigning. */
  readonly #campaign = new AbortController();
  #closed = false;
  /** Why the last attempt failed, so that a repeat is not warned of. */
  #lastError: string | undefined;
  /** Why it must not lead although its own Lease is free. */
  #blockedBy: string | undefined;
  #running: Promise<void> | undefined;

  constructor(
    { client, clock, identity, namespace }: ConnectedCluster,
    options: ResolvedOptions,
    log: Logger,
    role: Role = leader,
  ) {
    this.name = role.name;
    this.#won = role.won;
    this.#gate = gate(role.name, { reason: "the Lease has not been read yet" });
    const lease = (this.lease = { ...options.lease, namespace: options.lease.namespace ?? namespace });
    this.#identity = identity;
    // No rate limit or other traffic may hold up a renewal.
    this.#client = client.with({ urgent: true });
    this.#clock = clock;
    this.#log = log.child({ lease: `${lease.namespace}/${lease.name}` });
    this.peers = new Peers(lease, options.watchLabelSelector !== undefined, this.#client, clock);
    const onObserved = (): void => {
      if (!this.fence && this.#isHeldByOther) this.#gate.close(`${this.#lock.holder} holds the Lease`);
    };
    this.#lock = role.lock({ lease, identity, client: this.#client, clock, onObserved });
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

  /** Whether it has yet to learn who leads. */
  get undecided(): boolean {
    return !this.fence && !this.#blockedBy && !this.#isHeldByOther && !this.#campaign.signal.aborted;
  }

  /** Whether its last try to take or renew the Lease failed, and no other replica is known to hold it. */
  get failing(): boolean {
    return this.#lastError !== undefined && !this.#isHeldByOther;
  }

  get #isHeldByOther(): boolean {
    return this.#lock.remainingLease > 0;
  }

  /** `workEnded` resolves once no leader-only work is under way. */
  start(workEnded: () => Promise<unknown>): void {
    this.#running = this.#run(workEnded);
  }

  /** It goes on renewing a lease that it holds. */
  stopCampaigning(): void {
    this.#campaign.abort();
  }

  /** Stops renewing. With `release`, which is safe only once all leader-only work has ended, frees the Lease. */
  async close({ release }: { release: boolean }): Promise<void> {
    this.stopCampaigning();
    this.#closed = true;
    this.fence?.end(new Error("The manager has stopped leading"));
    await this.#running;
    if (release && this.#lock.written) await this.#release("byLeader");
  }

  async #run(workEnded: () => Promise<unknown>): Promise<void> {
    const { namespace, name, renewDeadline, retryPeriod } = this.lease;
    const { signal } = this.#campaign;
    const clock = this.#clock;
    const cache = createCache({ client: this.#client, log: this.#log, clock, namespace });
    const informer = cache.watch({ kind: Lease, namespace, names: [name] });
    let leaseFreed: Notifier | undefined;
    informer.subscribe(({ old, object }) => {
      this.#lock.onEvent(old, object);
      if (this.#isHeldByOther) this.#stepDown();
      else leaseFreed?.notify();
    });
    const watching = (): boolean => informer.synced && cache.status().every(({ state }) => state === "watching");
    const stopped = aborted(signal);
    try {
      while (!signal.aborted) {
        const blocked = this.#blockedBy !== undefined && (await this.#checkRivals());
        const wonAt = blocked ? undefined : await this.#tryAcquireOrRenew(signal, renewDeadline / 2);
        // Each side writes its Lease before it reads the other's, so they cannot both miss each other.
        if (wonAt !== undefined && !this.#lock.justReleased && (await this.#checkRivals()))
          await this.#release("unused");
        else if (wonAt !== undefined && !signal.aborted) {
          await this.#lead(wonAt);
          // A replica whose work is stuck must not win again.
          if (!signal.aborted) await Promise.race([workEnded(), stopped]);
          continue;
        }
        // While the watch shows renewals there is nothing to ask. A silent watch costs one lease duration at most.
        do {
          if (signal.aborted) return;
          const left = this.#lock.remainingLease;
          const poll = jittered(retryPeriod, [1, 1.2]);
          // A new one, so that the events of the attempt's own writes do not cut the wait short.
          leaseFreed = new Notifier();
          await leaseFreed.wait(signal, { clock, ms: left > 0 ? Math.min(left, poll) : poll });
        } while (this.#isHeldByOther && watching());
      }
    } finally {
      informer.release();
      cache.close();
    }
  }

  /** Gives whether the same objects may be served under other Leases, as while shards are turned on or off. */
  async #checkRivals(): Promise<boolean> {
    const { signal } = this.#campaign;
    let reason: string | undefined;
    try {
      const rivals = await this.peers.rivals({ signal, timeout: Math.ceil(this.lease.renewDeadline / 2) });
      if (rivals.length > 0) {
        reason = `shards are being turned on or off, and this operator still leads under ${rivals.join(", ")}. Stop the Deployments that it no longer has`;
      }
    } catch (error) {
      if (signal.aborted) return true;
      const cause = `the other Leases cannot be listed: ${(error as Error).message}`;
      // Rights from before an upgrade must not stop an operator whose shards have not changed.
      if (isApiError(error, "Forbidden")) this.#log.warn(`Leading although ${cause}. Apply the manifests again`);
      else reason = cause;
    }
    if (reason && reason !== this.#blockedBy) this.#log.warn(`Not leading, since ${reason}`);
    if (reason) this.#gate.close(reason);
    this.#blockedBy = reason;
    return reason !== undefined;
  }

  /** Opens the gate, and renews the Lease until the fence ends. */
  async #lead(wonAt: number): Promise<void> {
    const { renewDeadline, retryPeriod } = this.lease;
    const clock = this.#clock;
    if (clock.monotonic() >= wonAt + renewDeadline) return;
    const fence = (this.fence = new LeaseFence(clock, wonAt + renewDeadline, ({ message: reason }) => {
      this.fence = undefined;
      if (!this.#closed)
        this.#log.warn({ reason, ...helpAt("cannot-take-the-lease") }, "Lost the lease; stopping leader work");
      this.#gate.close(this.#closed ? "the manager has stopped" : "the lease was lost");
    }));
    this.#log.info({ identity: this.#identity }, this.#won);
    this.#gate.open();

    for (let next = wonAt + retryPeriod; ;) {
      await sleep(clock, next - clock.monotonic(), fence.signal);
      if (!fence.isValid()) return;
      const began = clock.monotonic();
      // Half of what is left, so that a request that hangs leaves time for another.
      const renewedAt = await this.#tryAcquireOrRenew(fence.signal, Math.max(fence.remaining, retryPeriod) / 2, true);
      if (renewedAt !== undefined) fence.extend(renewedAt + renewDeadline);
      else if (this.#isHeldByOther) this.#stepDown();
      next = began + (renewedAt === undefined ? Math.min(retryPeriod, renewDeadline / 10) : retryPeriod);
    }
  }

  #stepDown(): void {
    this.fence?.end(new Error(`The lease is now held by ${this.#lock.holder}`));
  }

  /** Gives the time just before the write was sent, if it succeeded. A failure is logged. */
  async #tryAcquireOrRenew(signal: AbortSignal, timeout: number, renewing = false): Promise<number | undefined> {
    try {
      const result = await this.#lock.tryAcquireOrRenew(renewing, { signal, timeout: Math.ceil(timeout) });
      if (result !== "conflict") this.#lastError = undefined;
      if (result === "held" && !renewing) this.#gate.close(`${this.#lock.holder} holds the Lease`);
      if (typeof result === "number") return result;
    } catch (error) {
      if (signal.aborted) return undefined;
      const { message } = error as Error;
      const kind = isApiError(error) ? message : "unreachable";
      const level = this.#lastError === kind ? "debug" : "warn";
      this.#log[level](
        { reason: message, ...helpAt("cannot-take-the-lease") },
        `Cannot ${renewing ? "renew" : "take"} the Lease`,
      );
      this.#lastError = kind;
      if (!renewing) this.#gate.close(`cannot take the Lease: ${message}`);
    }
    return undefined;
  }

  async #release(how: "byLeader" | "unused"): Promise<void> {
    const limit = new AbortController();
    const timeOut = (): void => limit.abort(new Error("the API server did not answer in time"));
    const cancel = this.#clock.after(gracePeriods.release, timeOut);
    try {
      if (await this.#lock.release(how, { signal: limit.signal })) this.#log.info("Released the Lease");
    } catch (error) {
      const reason = (error as Error).message;
      this.#log.warn({ reason }, "Cannot release the Lease; the next leader waits for it to expire");
    } finally {
      cancel();
    }
  }
}
