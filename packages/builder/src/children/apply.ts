// Makes one child have the fields that a reconcile names. Every write is guarded by the version that it was judged on.
import { controllerOf, digest } from "@keelson/api";
import type { Fields, InputMeta, Kind, KubeInput, KubeObject, ManagedFieldsEntry, ObjectKey } from "@keelson/api";
import { isApiError } from "@keelson/client";
import { isInPlace, publicDigest, rewrittenValues } from "./up-to-date.ts";
import { appliedByAnnotation } from "../ownership/appliers.ts";
import { warnOfDropped } from "../objects/unstored-fields.ts";
import { findExcluded, isImmutable } from "./exclusions.ts";
import type { FieldPath } from "../util/field-set.ts";
import { beforeDropping, beforeRemoving, droppedFields } from "./managed-fields.ts";
import { describe } from "../types/keys.ts";
import { normalize } from "./normalize.ts";
import { Blocked } from "../types/outcome.ts";
import type { Owner } from "../ownership/ownership.ts";
import { patch } from "../objects/patch.ts";
import { ensureWitness } from "../ownership/propagation.ts";
import { relationsTo } from "../objects/reader.ts";
import { canReclaimByName, confirmOwnerIsLive, reclaimByName } from "../ownership/reclaim.ts";
import type { Run } from "../state/state.ts";
import { mostTries, writeOptions, wrote } from "../objects/writer.ts";

/** No object has this version, so an apply that carries it either creates or conflicts. */
const createOnly = "1";

/** How often a taken name is looked at again when the cache does not show the object that holds it. */
const hiddenStrangerMs = 30_000;

const mostRounds = 4;

type Desired = Fields & { readonly metadata: InputMeta };

/** One call of `ctx.apply`. `object` has the marks that give its owner control. */
export class Apply {
  readonly #run: Run;
  readonly #owner: Owner;
  readonly #kind: Kind;
  readonly #key: ObjectKey;
  readonly #desired: Desired;
  readonly #digest: string;

  constructor(run: Run, owner: Owner, kind: Kind, key: ObjectKey, object: KubeInput) {
    this.#run = run;
    this.#owner = owner;
    this.#kind = kind;
    this.#key = key;
    // Such a kind's main endpoint ignores status.
    this.#desired = normalize(kind, { ...object, ...(kind.status?.subresource && { status: undefined }) }) as Desired;
    const { metadata } = this.#desired;
    const annotations = { ...metadata.annotations, [appliedByAnnotation]: run.services.ownership.fieldManager };
    this.#digest = publicDigest(kind, { ...this.#desired, metadata: { ...metadata, annotations } });
  }

  async run(adopt: boolean): Promise<KubeObject> {
    const { readSet, services, callSignal } = this.#run;
    const [kind, key] = [this.#kind, this.#key];
    const cached = await services.context.reader.get(kind, key, callSignal);
    let live = readSet.agrees(kind, key, cached) ? cached : await this.#getLive();
    for (let tries = 1; ; tries++) {
      try {
        if (live && !services.ownership.controls(this.#owner, live)) {
          const ours = canReclaimByName(this.#run, this.#owner, live);
          if (!ours && !(adopt && services.ownership.canAdopt(this.#owner, live)))
            throw await this.#nameTaken(live, cached);
          // An owner that is being deleted has let go of it, or never had it.
          if (this.#owner.object?.metadata.deletionTimestamp) return live;
          if (ours) live = await reclaimByName(this.#run, this.#owner, kind, live);
          else await confirmOwnerIsLive(this.#run, this.#owner);
        }
        return live && (await this.#isUpToDate(live)) ? live : await this.#write(live);
      } catch (error) {
        if (!hasMovedOn(error) || tries === mostTries) throw explain(error, kind, key);
      }
      live = await this.#getLive();
    }
  }

  #getLive(): Promise<KubeObject | undefined> {
    return this.#run.services.context.client.get(this.#kind, this.#key, { signal: this.#run.callSignal });
  }

  async #isUpToDate(live: KubeObject): Promise<boolean> {
    const { ownership, applied } = this.#run.services;
    if (ownership.appliers.digestOf(live) !== this.#digest) return false;
    const known = applied.get(live.metadata.uid);
    if (known?.startsWith("@") && known === this.#receipt(live)) return true;
    if (!ownership.isMarked(live) || !ownership.controls(this.#owner, live)) return false;
    const inPlace = (object: KubeObject): boolean | undefined =>
      isInPlace(this.#kind, this.#desired, ownership.appliers.fieldsOf(object), object);
    if (!(inPlace(live) ?? inPlace(await this.#withManagedFields(live)))) return false;
    // After a restart, values that differ are taken for the server's own reading of the desired ones.
    const values = this.#values(live);
    if (known === undefined) applied.set(live.metadata.uid, values);
    return (known ?? values) === values || values === "";
  }

  #values(live: KubeObject): string {
    const trimmed = relationsTo(this.#run, this.#kind).some(({ read }) => read.transform);
    return trimmed ? "" : rewrittenValues(this.#desired, this.#run.services.ownership.appliers.fieldsOf(live), live);
  }

  /** For a child whose fields do not show that it is up to date. It stays in memory, so it may cover a Secret's values. */
  #receipt(live: KubeObject): string {
    return `@${live.metadata.resourceVersion} ${digest(this.#desired)}`;
  }

  async #write(seen: KubeObject | undefined): Promise<KubeObject> {
    const [run, kind] = [this.#run, this.#kind];
    const { ownership } = run.services;
    run.readSet.check(kind, this.#key, seen);
    if (this.#owner.object && ownership.isByLabel(kind)) await ensureWitness(run, this.#owner.object);
    const body = this.#body(seen);
    if (!seen) return this.#send(body, undefined);
    await this.#revealToLists(seen);

    let live = seen;
    const dropped = droppedFields(ownership, live, body);
    if (dropped.length > 0) {
      live = await this.#withManagedFields(live);
      live = await this.#setManagedFields(live, beforeDropping(ownership, kind, live, dropped));
    }
    return this.#sendWithoutExcluded(body, live);
  }

  /** The server may hold some complaints back until others are met, so this can take a few rounds. */
  async #sendWithoutExcluded(body: Fields, seen: KubeObject): Promise<KubeObject> {
    const [run, kind] = [this.#run, this.#kind];
    const { ownership, context } = run.services;
    for (let live = seen, round = 1; ; round++) {
      try {
        return await this.#send(body, live);
      } catch (error) {
        if (!isApiError(error, "Invalid") || hasMovedOn(error) || round === mostRounds) throw error;
        live = await this.#withManagedFields(live);
        const excluded = await findExcluded(run, kind, {
          error,
          body,
          live,
          dropped: droppedFields(ownership, live, body),
        });
        if (excluded.length === 0) throw error;
        run.log.info(
          { fields: excluded.map(formatPath) },
          `Removing fields of ${describe(kind, this.#key)} that the applied ones exclude`,
        );
        // A dry run cannot store who manages them, and has seen that the apply would then be accepted.
        if (context.operator.dryRun) return live;
        live = await this.#setManagedFields(live, beforeRemoving(ownership, kind, live, excluded));
      }
    }
  }

  #body(live: KubeObject | undefined): Fields {
    const { ownership } = this.#run.services;
    const { metadata } = this.#desired;
    const marks = ownership.provenance(this.#owner, this.#kind, metadata);
    const labels = { ...metadata.labels, ...marks.labels };
    const annotations = {
      ...metadata.annotations,
      ...marks.annotations,
      ...ownership.appliers.record(live, this.#digest),
    };
    return { ...this.#desired, metadata: { ...metadata, labels, annotations } };
  }

  async #send(body: Fields, live: KubeObject | undefined): Promise<KubeObject> {
    const [run, kind] = [this.#run, this.#kind];
    const { context, applied, ownership } = run.services;
    const guard = { uid: live?.metadata.uid, resourceVersion: live?.metadata.resourceVersion ?? createOnly };
    const reply = await context.client.apply(
      kind,
      { ...body, metadata: { ...(body.metadata as Fields), ...guard } },
      writeOptions(run),
    );
    wrote(run, "apply", kind, live, reply);
    warnOfDropped(run, kind, body, reply);
    const shows =
      ownership.isMarked(reply) && isInPlace(kind, this.#desired, ownership.appliers.fieldsOf(reply), reply);
    applied.set(reply.metadata.uid, shows ? this.#values(reply) : this.#receipt(reply));
    return reply;
  }

  /** A child that lost its labels is missing from the run's lists by them. It gets them back, and the run starts again. */
  async #revealToLists(live: KubeObject): Promise<void> {
    const labels = { ...this.#desired.metadata.labels, ...live.metadata.labels };
    if (!this.#run.readSet.missed(this.#kind, { ...live, metadata: { ...live.metadata, labels } })) return;
    if (this.#run.services.context.operator.dryRun) return;
    await patch(this.#run, this.#kind, live, (current) => (current === live ? { metadata: { labels } } : undefined));
    this.#run.readSet.reveal(this.#kind, this.#key);
  }

  /** The same version with its `managedFields`, which a cache drops. */
  async #withManagedFields(live: KubeObject): Promise<KubeObject> {
    const whole = live.metadata.managedFields ? live : await this.#getLive();
    if (whole?.metadata.resourceVersion !== live.metadata.resourceVersion)
      throw new MovedOn(describe(this.#kind, this.#key));
    return whole;
  }

  async #setManagedFields(live: KubeObject, managedFields: ManagedFieldsEntry[] | undefined): Promise<KubeObject> {
    if (!managedFields) return live;
    const [run, kind] = [this.#run, this.#kind];
    const merge = { metadata: { managedFields, resourceVersion: live.metadata.resourceVersion } };
    const reply = await run.services.context.client.patch(kind, this.#key, { merge }, writeOptions(run));
    wrote(run, "hand over fields of", kind, live, reply);
    return reply;
  }

  async #nameTaken(stranger: KubeObject, cached: KubeObject | undefined): Promise<Blocked> {
    const [run, kind, key] = [this.#run, this.#kind, this.#key];
    const { context, dependencies, ownership } = run.services;
    run.undos.push(dependencies.onObject(run.id, kind, key));
    run.note("reads", describe(kind, key));
    const now = await context.reader.get(kind, key, run.callSignal);
    const version = now?.metadata.resourceVersion;
    if (version !== stranger.metadata.resourceVersion) {
      // Either it changed before the dependency was in place, or the watch lags or hides it.
      const changed = version !== cached?.metadata.resourceVersion;
      run.requeueWithin(changed ? 0 : hiddenStrangerMs);
    }
    const controller = controllerOf(stranger);
    let whose = controller
      ? `is controlled by another ${controller.kind}, ${controller.name}`
      : "is not this object's child";
    if (ownership.isCopy(stranger)) whose = "is another tool's copy of a child";
    return new Blocked("NameTaken", `${describe(kind, key)} exists and ${whose}: delete it, or choose another name`);
  }
}

class MovedOn extends Error {
  constructor(object: string) {
    super(`${object} keeps changing while it is being applied`);
  }
}

/** Whether a guarded write failed because the object has changed, gone or been replaced. */
function hasMovedOn(error: unknown): boolean {
  if (error instanceof MovedOn || isApiError(error, "Conflict") || isApiError(error, "NotFound")) return true;
  return isApiError(error, "Invalid") && error.causes.some(({ field }) => field === "metadata.uid");
}

function formatPath(path: FieldPath): string {
  return path.map((member) => (member.startsWith("f:") ? `.${member.slice(2)}` : `[${member.slice(2)}]`)).join("");
}

function explain(error: unknown, kind: Kind, key: ObjectKey): unknown {
  if (!isApiError(error)) return error;
  const repeat = /(\S+): duplicate entries for key (\S+)/.exec(error.status.message ?? "");
  const fields = new Set(error.reason === "Invalid" ? error.causes.filter(isImmutable).map(({ field }) => field) : []);
  const advice = repeat
    ? `${repeat[1]} has two items with the key ${repeat[2]}, which an apply cannot tell apart. Make them one`
    : `${[...fields].join(", ")} cannot be changed once the object exists. ` +
      "Delete the object so that it is made anew, or give the new one another name";
  return repeat || fields.size > 0 ? new Error(`${describe(kind, key)}: ${advice}`, { cause: error }) : error;
}
