// Makes one child have the fields that a reconcile names. Every write is guarded by the version that it was judged on.
import { controllerOf, developerError, digest } from "@keelson/api";
import type { Fields, InputMeta, Kind, KubeInput, KubeObject, ObjectKey } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { ApiError } from "@keelson/client";
import { maxAttempts } from "../objects/writer.ts";
import type { Owner, OwnerDeps } from "../ownership/ownership.ts";
import { ensureWitness } from "../ownership/propagation.ts";
import { canReclaimByName, confirmOwnerIsLive, reclaimByName } from "../ownership/reclaim.ts";
import { waitForRestore } from "../ownership/restore.ts";
import { watchesOf } from "../spec/spec.ts";
import type { Dependencies } from "../triggers/dependencies.ts";
import type { OwnWrites } from "../triggers/own-writes.ts";
import type { ApplyOptions } from "../types/context.ts";
import { describe } from "../types/keys.ts";
import { appliedByAnnotation } from "../types/marks.ts";
import { WaitingError } from "../types/outcome.ts";
import { overwritesNothing } from "../util/additions.ts";
import type { FieldPath } from "../util/field-set.ts";
import { findExcluded, isImmutable } from "./exclusions.ts";
import { beforeDropping, beforeRemoving, droppedFields, removedVersionIn, withoutVersion } from "./managed-fields.ts";
import { normalize } from "./normalize.ts";
import { deleteToReplace, stillGoing } from "./replace.ts";
import { isUpToDate, publicDigest, rewrittenValues } from "./up-to-date.ts";

/** How often a taken name is looked at again when the cache does not show the object that holds it. */
const hiddenHolderMs = 30_000;

const mostRounds = 4;

type Desired = Fields & { readonly metadata: InputMeta };

/** What it takes to write children in one reconcile. */
export interface ChildDeps extends OwnerDeps {
  readonly dependencies: Dependencies;
  readonly ownWrites: OwnWrites;
}

/** One call of `ctx.apply`. `object` has the marks that give its owner control. */
export class Apply {
  readonly #deps: ChildDeps;
  readonly #owner: Owner;
  readonly #kind: Kind;
  readonly #key: ObjectKey;
  readonly #desired: Desired;
  readonly #digest: string;

  constructor(deps: ChildDeps, owner: Owner, kind: Kind, key: ObjectKey, object: KubeInput) {
    this.#deps = deps;
    this.#owner = owner;
    this.#kind = kind;
    this.#key = key;
    // Such a kind's main endpoint ignores status.
    this.#desired = normalize(kind, { ...object, ...(kind.status?.subresource && { status: undefined }) }) as Desired;
    const { metadata } = this.#desired;
    const annotations = { ...metadata.annotations, [appliedByAnnotation]: deps.ownership.fieldManager };
    this.#digest = publicDigest(kind, { ...this.#desired, metadata: { ...metadata, annotations } });
  }

  async run({ adopt, replace }: ApplyOptions): Promise<KubeObject> {
    const [deps, owner, kind, key] = [this.#deps, this.#owner, this.#kind, this.#key];
    const { ownership, access } = deps;
    const { readSet, callSignal } = deps.state;
    const cached = await access.reader.get(kind, key, callSignal);
    let live = readSet.agrees(kind, key, cached) ? cached : await this.#getLive();
    for (let attempts = 1; ; attempts++) {
      try {
        if (live && !ownership.controls(owner, live)) {
          const ours = canReclaimByName(deps, owner, live);
          if (!ours && !(adopt && ownership.canAdopt(owner, live))) throw await this.#nameTaken(live, cached);
          // An owner that is being deleted has released it, or never had it.
          if (owner.object?.metadata.deletionTimestamp) return live;
          if (ours) live = await reclaimByName(deps, owner, { kind, child: live });
          else await confirmOwnerIsLive(deps, owner);
        }
        if (replace && live?.metadata.deletionTimestamp) throw stillGoing(kind, live);
        return live && (await this.#isUpToDate(live)) ? live : await this.#write(live);
      } catch (error) {
        if (
          replace &&
          live &&
          attempts < maxAttempts &&
          needsReplacing(error) &&
          !owner.object?.metadata.deletionTimestamp
        ) {
          await deleteToReplace(deps, owner, {
            kind,
            live,
            body: this.#body(undefined),
            refusal: error,
            dependents: replace,
          });
        } else if (!isPreconditionFailure(error) || attempts === maxAttempts) throw withAdvice(error, kind, key);
      }
      live = await this.#getLive();
    }
  }

  #getLive(): Promise<KubeObject | undefined> {
    return this.#deps.access.getLive(this.#kind, this.#key, this.#deps.state.callSignal);
  }

  async #isUpToDate(live: KubeObject): Promise<boolean> {
    const { ownership, ownWrites } = this.#deps;
    if (ownership.appliers.digestOf(live) !== this.#digest) return false;
    const known = ownWrites.applied.get(live.metadata.uid);
    if (known?.startsWith("@") && known === this.#appliedVersion(live)) return true;
    if (!ownership.isMarked(live) || !ownership.controls(this.#owner, live)) return false;
    if (!(this.#managesDesired(live) ?? this.#managesDesired(await this.#withManagedFields(live)))) return false;
    // After a restart, values that differ are taken for the server's own reading of the desired ones.
    const values = this.#rewrittenValues(live);
    if (known === undefined) ownWrites.applied.set(live.metadata.uid, values);
    return (known ?? values) === values || values === "";
  }

  #managesDesired(live: KubeObject): boolean | undefined {
    return isUpToDate(this.#kind, this.#desired, this.#deps.ownership.appliers.fieldsOf(live), live);
  }

  #rewrittenValues(live: KubeObject): string {
    const trimmed = watchesOf(this.#deps.spec, this.#kind).some(({ read }) => read.transform);
    return trimmed ? "" : rewrittenValues(this.#desired, this.#deps.ownership.appliers.fieldsOf(live), live);
  }

  /**
   * For a child whose fields do not show that it is up to date. It stays in memory, so it may cover a Secret's values.
   */
  #appliedVersion(live: KubeObject): string {
    return `@${live.metadata.resourceVersion} ${digest(this.#desired)}`;
  }

  async #write(seen: KubeObject | undefined): Promise<KubeObject> {
    const [{ state, writer, ownership }, owner, kind] = [this.#deps, this.#owner, this.#kind];
    state.readSet.check(kind, this.#key, seen);
    if (!seen) await waitForRestore(this.#deps, owner, kind);
    if (owner.object && ownership.lacksOwnerReference(kind)) await ensureWitness(this.#deps, owner.object);
    const body = this.#body(seen);
    if (!seen) return this.#send(body, undefined);
    await this.#revealToLists(seen);

    let live = seen;
    const dropped = droppedFields(ownership, live, body);
    // What a partial list left out may be the source of what is there, so the apply may then only add to that.
    const { waitForRest } = state.readSet;
    if (waitForRest && (dropped.length > 0 || !overwritesNothing(await this.#withManagedFields(live), this.#desired)))
      waitForRest();
    if (dropped.length > 0) {
      live = await this.#withManagedFields(live);
      const managedFields = beforeDropping(ownership, kind, live, dropped);
      if (managedFields) live = await writer.setManagedFields(kind, live, managedFields);
    }
    return this.#sendWithoutExcluded(body, live);
  }

  #body(seen: KubeObject | undefined): Desired {
    const { ownership } = this.#deps;
    const metadata = ownership.withProvenance(this.#owner, this.#kind, this.#desired.metadata);
    const annotations = { ...metadata.annotations, ...ownership.appliers.record(seen, this.#digest) };
    return { ...this.#desired, metadata: { ...metadata, annotations } };
  }

  /** The server may hold some complaints back until others are met, so this can take a few rounds. */
  async #sendWithoutExcluded(body: Fields, seen: KubeObject): Promise<KubeObject> {
    const [{ state, writer, ownership }, kind] = [this.#deps, this.#kind];
    for (let live = seen, round = 1; ; round++) {
      try {
        return await this.#send(body, live);
      } catch (error) {
        const removed = round < mostRounds ? removedVersionIn(error) : undefined;
        if (removed) {
          // A dry run cannot store the remedy.
          if (state.env.operator.dryRun) return live;
          live = await this.#withManagedFields(live);
          live = await writer.setManagedFields(kind, live, withoutVersion(kind, live, removed));
          continue;
        }
        if (!isApiError(error, "Invalid") || isPreconditionFailure(error) || round === mostRounds) throw error;
        live = await this.#withManagedFields(live);
        const dropped = droppedFields(ownership, live, body);
        const excluded = await findExcluded(this.#deps, kind, { error, body, live, dropped });
        if (excluded.length === 0) throw error;
        const message = `Removing fields of ${describe(kind, this.#key)} that the applied ones exclude`;
        state.log.info({ fields: excluded.map(formatPath) }, message);
        // A dry run cannot store who manages them, and has seen that the apply would then be accepted.
        if (state.env.operator.dryRun) return live;
        live = await writer.setManagedFields(kind, live, beforeRemoving(ownership, kind, live, excluded));
      }
    }
  }

  async #send(body: Fields, live: KubeObject | undefined): Promise<KubeObject> {
    const { writer, ownWrites, ownership } = this.#deps;
    const reply = await writer.apply(this.#kind, body, live);
    const shows = ownership.isMarked(reply) && this.#managesDesired(reply);
    ownWrites.applied.set(reply.metadata.uid, shows ? this.#rewrittenValues(reply) : this.#appliedVersion(reply));
    return reply;
  }

  /** A child that lost its labels is missing from lists by them. It gets them back, and the reconcile starts again. */
  async #revealToLists(live: KubeObject): Promise<void> {
    const { state, writer } = this.#deps;
    const labels = { ...this.#desired.metadata.labels, ...live.metadata.labels };
    if (!state.readSet.missed(this.#kind, { ...live, metadata: { ...live.metadata, labels } })) return;
    if (state.env.operator.dryRun) return;
    await writer.patch(this.#kind, live, (current) => (current === live ? { metadata: { labels } } : undefined));
    state.readSet.reveal(this.#kind, this.#key);
  }

  /** The same version with its `managedFields`, which a cache drops. */
  async #withManagedFields(live: KubeObject): Promise<KubeObject> {
    const whole = live.metadata.managedFields ? live : await this.#getLive();
    if (whole?.metadata.resourceVersion !== live.metadata.resourceVersion)
      throw new ObjectChangedError(describe(this.#kind, this.#key));
    return whole;
  }

  async #nameTaken(foreign: KubeObject, cached: KubeObject | undefined): Promise<WaitingError> {
    const [{ state, access, dependencies, ownership }, kind, key] = [this.#deps, this.#kind, this.#key];
    state.subscriptions.push(dependencies.onObject(state.queueKey, kind, key));
    state.observer.read(describe(kind, key));
    const now = await access.reader.get(kind, key, state.callSignal);
    const version = now?.metadata.resourceVersion;
    if (version !== foreign.metadata.resourceVersion) {
      // Either it changed before the dependency was in place, or the watch lags or hides it.
      const changed = version !== cached?.metadata.resourceVersion;
      state.requeueWithin(changed ? 0 : hiddenHolderMs);
    }
    const controller = controllerOf(foreign);
    let whose = controller
      ? `is controlled by another ${controller.kind}, ${controller.name}`
      : "is not this object's child";
    if (ownership.isCopy(foreign)) whose = "is another tool's copy of a child";
    return new WaitingError(
      "NameTaken",
      `${describe(kind, key)} exists and ${whose}: delete it, or choose another name`,
    );
  }
}

class ObjectChangedError extends Error {
  constructor(object: string) {
    super(`${object} keeps changing while it is being applied`);
  }
}

/** Whether a guarded write failed because the object has changed, gone or been replaced. */
function isPreconditionFailure(error: unknown): boolean {
  if (error instanceof ObjectChangedError || isApiError(error, "Conflict") || isApiError(error, "NotFound"))
    return true;
  return isApiError(error, "Invalid") && error.causes.some(({ field }) => field === "metadata.uid");
}

function needsReplacing(error: unknown): error is ApiError {
  return isApiError(error, "Invalid") && !isPreconditionFailure(error) && error.causes.some(isImmutable);
}

function formatPath(path: FieldPath): string {
  return path.map((member) => (member.startsWith("f:") ? `.${member.slice(2)}` : `[${member.slice(2)}]`)).join("");
}

function withAdvice(error: unknown, kind: Kind, key: ObjectKey): unknown {
  if (!isApiError(error)) return error;
  const repeat = /(\S+): duplicate entries for key (\S+)/.exec(error.status.message ?? "");
  const fields = new Set(error.reason === "Invalid" ? error.causes.filter(isImmutable).map(({ field }) => field) : []);
  if (!repeat && fields.size === 0) return error;
  const [problem, advice] = repeat
    ? [`${repeat[1]} has two items with the key ${repeat[2]}`, "An apply cannot tell them apart: make them one"]
    : [
        `${[...fields].join(", ")} cannot be changed once the object exists`,
        'Give ctx.apply the option replace: "cascade" or "orphan", or give the new object another name',
      ];
  const summary = `${describe(kind, key)}: ${problem}`;
  const forTenant = repeat ? summary : `${summary}. Undo the change, or delete that object to have it made anew`;
  return developerError(new Error(`${summary}. ${advice}`, { cause: error }), forTenant);
}
