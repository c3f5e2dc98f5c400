// An object passes from one process to another by its claim. Whoever now selects it asks for the claim with a label.
// The holder releases it in a reconcile of that key, so no other reconcile of its own is under way. A holder whose
// Lease has expired is not waited for. Until someone asks, the holder keeps the claim, and with it the duty to
// finalize.
import { formatSelector } from "@keelson/api";
import type { KubeObject, ObjectMeta, ReadDeclaration } from "@keelson/api";
import type { Informer, Reader } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";
import type { ObjectWriter } from "../objects/writer.ts";
import type { ControllerMetrics } from "../observe/metrics.ts";
import type { OwnerDeps } from "../ownership/ownership.ts";
import { defaultFinalizer, finalizerNames, needsFinalizer } from "../spec/spec.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import { writeIdOf } from "../triggers/own-writes.ts";
import { encodeKey } from "../types/keys.ts";
import { StaleReadError } from "../types/outcome.ts";
import type { Enqueue } from "../types/triggers.ts";
import type { TakeClaim } from "./assignment.ts";
import { ClaimWaits } from "./claim-waits.ts";
import { claimKey, describeHolder, readClaim, sameHolder, selects } from "./claim.ts";
import type { Claim } from "./claim.ts";

/** How long an object that left and was deleted at once is left for another process to ask for. */
const askWithin = 2000;
/** How long a process is waited for when no Lease can tell whether it is there. */
const answerWithin = 30_000;

/** One controller's claims on the objects of its kind. */
export class Claims {
  readonly #context: RunContext;
  readonly #read: ReadDeclaration;
  readonly #own: Claim;
  readonly #key: string;
  readonly #finalizers: readonly string[];
  /** Whether a finalizer's name shows that this controller put it there. */
  readonly #ownFinalizer: string;
  readonly #waits: ClaimWaits;
  /** Objects that need this controller although its selectors may not cover them. */
  readonly #outside: Informer;
  readonly #reader: Reader;
  /** Keys whose claim was taken from one who also selects the object. Doing that again would never end. */
  readonly #contested = new Set<string>();

  /** Gives nothing for a controller whose objects cannot pass to another. */
  static of(spec: ControllerSpec, context: RunContext, metrics: ControllerMetrics): Claims | undefined {
    const read = spec.watches.find(({ role }) => role === "for")?.read;
    const { watchLabelSelector: shard, dryRun } = context.operator;
    if (!read || dryRun) return undefined;
    const selective = shard || formatSelector(read.labelSelector ?? "") || read.fieldSelector;
    const needed = (selective && needsFinalizer(spec)) || (shard && context.election);
    return needed ? new Claims(spec, context, metrics, read) : undefined;
  }

  private constructor(spec: ControllerSpec, context: RunContext, metrics: ControllerMetrics, read: ReadDeclaration) {
    const { operator, election, cache, name } = context;
    const labels = [formatSelector(read.labelSelector ?? ""), operator.watchLabelSelector].filter(Boolean).join(",");
    this.#context = context;
    this.#read = read;
    this.#own = {
      controller: name,
      namespace: election?.namespace ?? operator.namespace,
      lease: election?.lease,
      labels: labels || undefined,
      fields: read.fieldSelector || undefined,
    };
    this.#finalizers = finalizerNames(spec, operator);
    this.#ownFinalizer = defaultFinalizer(spec, operator);
    this.#key = claimKey(this.#finalizers[0] ?? this.#ownFinalizer);
    this.#waits = new ClaimWaits(metrics);
    const { kind, namespace, names, optional, transform } = read;
    const everything = { kind, namespace, names, optional, partial: true };
    this.#reader = cache.reader([{ ...everything, transform, cache: "none" }]);
    this.#outside = cache.watch({
      ...everything,
      cache: "metadata",
      // No label survives on an object that has left, so finding those takes a watch of all.
      labelSelector: needsFinalizer(spec) ? undefined : this.#key,
      filter: (metadata) => this.#isAskedFor(metadata) || this.#awaitsFinalizer(metadata),
    });
  }

  /**
   * Enqueues the keys of objects outside the selectors that are asked for or deleted, and of those that are released.
   */
  start(primary: Informer, enqueue: Enqueue): void {
    const notice = ({ metadata }: KubeObject, writeId?: string): void => {
      if (primary.get(metadata)) return;
      enqueue(encodeKey(metadata), { cause: "a change outside the selector", priority: "normal", writeId });
    };
    for (const object of this.#outside.values()) notice(object);
    primary.subscribe(({ old, object }) => {
      if (!object && this.#outside.get(old!.metadata)) notice(old!);
      // A predicate would hide a release.
      if (!object || !old?.metadata.annotations?.[this.#key] || object.metadata.annotations?.[this.#key]) return;
      enqueue(encodeKey(object.metadata), { cause: "its claim was released", priority: "normal" });
    });
    this.#outside.subscribe(({ old, object, via }) =>
      notice((object ?? old)!, object && via === "watch" ? writeIdOf(this.#read.kind, object) : undefined),
    );
  }

  /**
   * Ends the reconcile as waiting while another process may be reconciling the object. Gives what to write, if
   * anything.
   */
  async acquire({ state, access, writer }: OwnerDeps, cached: KubeObject): Promise<TakeClaim | undefined> {
    const { kind, transform } = this.#read;
    const key = this.#key;
    const text = JSON.stringify(this.#own);
    // A transform may have dropped the claim.
    const hidden = transform && !cached.metadata.annotations?.[key];
    const object = (hidden && (await access.getLive(kind, state.key))) || cached;
    const { annotations, labels, resourceVersion } = object.metadata;
    const ours = annotations?.[key] === text;
    const holder = ours ? this.#own : readClaim(object.metadata, key);
    if (holder && !sameHolder(holder, this.#own)) await this.#awaitRelease(state, writer, object, holder);
    this.#waits.end(state.queueKey);
    if (ours && labels?.[key] === undefined) return undefined;
    if (holder && (ours || !this.#isShard(holder)) && selects(holder, object) !== false) {
      if (this.#contested.has(state.queueKey)) return undefined;
      this.#contested.add(state.queueKey);
    }
    return (current) => {
      const { metadata } = current;
      const moved = metadata.annotations?.[key] !== annotations?.[key] || !selects(this.#own, current);
      if (metadata.resourceVersion !== resourceVersion && moved) {
        throw new StaleReadError(`This ${kind.kind} changed while it was being claimed`);
      }
      const former = this.#finalizers.slice(1).map((name) => [claimKey(name), null]);
      return {
        annotations: { ...Object.fromEntries(former), [key]: text },
        ...(metadata.labels?.[key] !== undefined && { labels: { [key]: null } }),
      };
    };
  }

  async #awaitRelease(state: ReconcileState, writer: ObjectWriter, object: KubeObject, holder: Claim): Promise<void> {
    const key = this.#key;
    const { election } = this.#context;
    if (!holder.lease) return;
    if (holder.namespace === election?.namespace) {
      if (holder.lease === election.lease || !(await election.isHeld(holder.lease, state.signal))) return;
    } else if (selects(holder, object) !== false || this.#waits.age(state, object) >= answerWithin) return;
    await writer.patch(this.#read.kind, object, ({ metadata }) =>
      metadata.labels?.[key] === undefined && metadata.annotations?.[key] === object.metadata.annotations?.[key]
        ? { metadata: { labels: { [key]: "wanted" } } }
        : undefined,
    );
    const message =
      `Waiting for ${describeHolder(holder)} to end its run and release this object. ` +
      `If that no longer runs the controller, remove the annotation ${key}`;
    throw this.#waits.wait(state, object, "Handover", message, askWithin);
  }

  /** For a key that the selectors do not cover: its object, if that is being deleted and is ours to finalize. */
  async findTerminating({ state }: OwnerDeps): Promise<KubeObject | undefined> {
    const known = this.#outside.get(state.key);
    if (!known || !this.#awaitsFinalizer(known.metadata) || this.#isAskedFor(known.metadata)) return undefined;
    const holder = readClaim(known.metadata, this.#key);
    const ours = holder && sameHolder(holder, this.#own);
    const left = (ours ? askWithin : answerWithin) - this.#waits.age(state, known);
    const message = `This ${this.#read.kind.kind} is being deleted outside the selector of ${this.#own.controller}`;
    if (left > 0)
      throw this.#waits.wait(state, known, "OutsideSelector", `${message}, which waits for its new holder`, left);
    const object = await this.#reader.get(this.#read.kind, state.key);
    if (!object) return undefined;
    if (object.metadata.resourceVersion !== known.metadata.resourceVersion)
      throw new StaleReadError(`${message}, and has changed`);
    if (ours) return object;
    if (holder?.lease && selects(holder, object) !== false) return undefined;
    if (await this.#isAbandoned(state, object, holder)) return object;
    const whose = holder ? `was last served by ${describeHolder(holder)}` : "does not say who served it";
    const remedy = "If nothing else finalizes it, bring it back into the selector";
    throw this.#waits.wait(state, object, "OutsideSelector", `${message}, and ${whose}. ${remedy}`, answerWithin);
  }

  /** Whether an object was last served by this install, in a shard that has gone or before there were claims. */
  async #isAbandoned(state: ReconcileState, object: KubeObject, holder: Claim | undefined): Promise<boolean> {
    const { election, operator } = this.#context;
    if (!holder) {
      const inShard = selects({ ...this.#own, labels: operator.watchLabelSelector, fields: undefined }, object);
      return inShard === true && object.metadata.finalizers?.includes(this.#ownFinalizer) === true;
    }
    return this.#isShard(holder) && !(await election!.isHeld(holder.lease!, state.signal));
  }

  /** Whether a holder is this controller under a Lease that can be read from here. */
  #isShard({ controller, namespace, lease }: Claim): boolean {
    return !!lease && controller === this.#own.controller && namespace === this.#context.election?.namespace;
  }

  /** For a key that is no longer ours: releases its claim, if another process has asked for it. */
  async release({ state, access, writer }: OwnerDeps): Promise<void> {
    this.forget(state.queueKey);
    const known = this.#outside.get(state.key);
    if (!known || access.primary?.get(state.key)) return;
    const removed = { [this.#key]: null };
    await writer.patch(this.#read.kind, known, ({ metadata }) =>
      this.#isAskedFor(metadata) ? { metadata: { annotations: removed, labels: removed } } : undefined,
    );
  }

  /** The keys of the objects that need this controller outside its selectors, and of those that are contested. */
  *keys(): Generator<string> {
    for (const { metadata } of this.#outside.values()) yield encodeKey(metadata);
    yield* this.#contested;
  }

  /** Resolves once it knows of every claim that was asked for so far. */
  catchUp(signal: AbortSignal): Promise<void> {
    return this.#outside.catchUp(signal);
  }

  forget(key: string): void {
    this.#waits.end(key);
    this.#contested.delete(key);
  }

  #isAskedFor(metadata: ObjectMeta): boolean {
    const holder = metadata.labels?.[this.#key] !== undefined && readClaim(metadata, this.#key);
    return !!holder && sameHolder(holder, this.#own);
  }

  #awaitsFinalizer({ deletionTimestamp, finalizers = [] }: ObjectMeta): boolean {
    return deletionTimestamp !== undefined && finalizers.some((name) => this.#finalizers.includes(name));
  }
}
