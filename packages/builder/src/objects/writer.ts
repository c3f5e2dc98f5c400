// Guarded writes. Each carries the uid or the version of the object that it was decided on, so it reaches neither a
// newer state nor a successor. A delete first has the server confirm the read set.
import type { Fields, Kind, KubeInput, KubeObject, ManagedFieldsEntry } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { DeleteOptions, WriteOptions } from "@keelson/client";
import { SchemaMismatchError, subresourceMismatch } from "../schema/mismatch.ts";
import type { Schemas } from "../schema/schemas.ts";
import type { ReconcileState } from "../state/state.ts";
import { writeIdOf } from "../triggers/own-writes.ts";
import type { OwnWrites } from "../triggers/own-writes.ts";
import { field } from "../util/diff.ts";
import type { ObjectAccess } from "./access.ts";
import { isStored, patchBetween, withPrecondition } from "./patch.ts";
import type { ObjectPatch } from "./patch.ts";
import { warnOfUnstored } from "./unstored-fields.ts";

/** Attempts at one write before its conflict fails the reconcile. */
export const maxAttempts = 8;

/** No object has this version, so an apply that carries it either creates or conflicts. */
const createOnly = "1";

/** An object that is gone, or whose name another has, is `undefined`. */
type Patched = Promise<KubeObject | undefined>;

interface RemoveOptions extends DeleteOptions {
  /** Enqueues the key once the object has gone, unless this reconcile has made it or replaces it. */
  readonly requeue?: boolean;
}

interface WriterOptions {
  readonly access: ObjectAccess;
  readonly ownWrites: OwnWrites;
  readonly schemas: Schemas;
  readonly ownership: { readonly fieldManager: string };
}

/** The writes of one reconcile. Each is told to its read set, its observer and the controller's `OwnWrites`. */
export class ObjectWriter {
  /** Hears of each write that changed an existing object. */
  onUpdate: ((before: KubeObject, after: KubeObject) => void) | undefined;
  readonly #state: ReconcileState;
  readonly #options: WriterOptions;
  readonly #created: KubeObject[] = [];
  /** Those that were deleted with `requeue`. */
  readonly #deleted: KubeObject[] = [];

  constructor(state: ReconcileState, options: WriterOptions) {
    this.#state = state;
    this.#options = options;
  }

  async create(kind: Kind, object: KubeInput): Promise<KubeObject> {
    const reply = await this.#options.access.create(kind, object, this.#writeOptions());
    this.#record("create", kind, undefined, reply);
    warnOfUnstored(this.#state, kind, object, reply);
    return reply;
  }

  /** A server-side apply over exactly `live`, or over nothing. */
  async apply(kind: Kind, body: Fields, live: KubeObject | undefined, verb = "apply"): Promise<KubeObject> {
    const { uid, resourceVersion = createOnly } = live?.metadata ?? {};
    const metadata = { ...(body.metadata as Fields), uid, resourceVersion };
    // An apply with an unknown field is always refused. Any other setting only has the server parse the body a second
    // time, to look for repeated keys, which `JSON.stringify` never writes.
    const reply = await this.#options.access.apply(kind, { ...body, metadata }, this.#writeOptions("Ignore"));
    this.#record(verb, kind, live, reply);
    warnOfUnstored(this.#state, kind, body, reply);
    return reply;
  }

  async setManagedFields(kind: Kind, live: KubeObject, managedFields: ManagedFieldsEntry[]): Promise<KubeObject> {
    const reply = await this.#patchOnce(kind, live, { merge: { metadata: { managedFields } } });
    this.#record("hand over fields of", kind, live, reply);
    return reply;
  }

  /** Whether the server finds a merge patch valid. Nothing is stored. */
  async wouldAccept(kind: Kind, live: KubeObject, merge: Fields): Promise<boolean> {
    try {
      await this.#patchOnce(kind, live, { merge }, { dryRun: true });
      return true;
    } catch (error) {
      if (isApiError(error, "Invalid")) return false;
      throw error;
    }
  }

  /** Sends the merge patch that `change` gives, if any. After a conflict it asks again about the live object. */
  patch(kind: Kind, object: KubeObject, change: (current: KubeObject) => Fields | undefined): Patched {
    return this.#patchWithRetry(kind, object, undefined, (current) => {
      const merge = change(current);
      return merge && { merge };
    });
  }

  /** Like `patch`, for a function that gives the whole object as it should be. It sends only what differs. */
  patchTo(kind: Kind, object: KubeObject, edited: (current: KubeObject) => object, part?: "status"): Patched {
    return this.#patchWithRetry(kind, object, part, (current) =>
      patchBetween(this.#options.schemas, kind, current, edited(current) as Fields, part),
    );
  }

  /** Deletes this very object. Says whether it is gone, rather than terminating. */
  async delete(kind: Kind, object: KubeObject, { requeue, ...options }: RemoveOptions): Promise<boolean> {
    const [state, { access, ownWrites }] = [this.#state, this.#options];
    const { uid, deletionTimestamp } = object.metadata;
    if (deletionTimestamp && options.gracePeriodSeconds === undefined) return false;
    await state.readSet.confirm();
    try {
      // Background is spelt out because a Job would otherwise leave its Pods behind.
      const terminating = await access.delete(kind, object.metadata, {
        propagationPolicy: "Background",
        ...options,
        preconditions: { ...options.preconditions, uid },
        signal: state.callSignal,
      });
      state.observer.deleted(kind, object);
      state.readSet.recordWrite(kind, object, object);
      if (requeue && !this.#created.some((made) => replaces(made, object))) this.#deleted.push(object);
      else if (!terminating) ownWrites.record(uid, state.queueKey);
      return !terminating;
    } catch (error) {
      if (isApiError(error, "Conflict") && !options.preconditions) return true;
      throw error;
    }
  }

  /**
   * Deletes a child, guarded by its version, so that one that has been released or taken over since it was cached is
   * spared. Says whether it is gone, or `shouldDelete` no longer holds.
   */
  async deleteChild(
    kind: Kind,
    child: KubeObject,
    shouldDelete: (child: KubeObject) => boolean,
    options?: RemoveOptions,
  ): Promise<boolean> {
    for (let current = child, attempts = 1; ; attempts++) {
      const { resourceVersion } = current.metadata;
      try {
        return await this.delete(kind, current, { ...options, preconditions: { resourceVersion } });
      } catch (error) {
        if (!isApiError(error, "Conflict") || attempts === maxAttempts) throw error;
      }
      const live = await this.#options.access.getLive(kind, child.metadata, this.#state.callSignal);
      this.#state.readSet.check(kind, child.metadata, live);
      if (live?.metadata.uid !== child.metadata.uid || !shouldDelete(live)) return true;
      current = live;
    }
  }

  async #patchWithRetry(
    kind: Kind,
    object: KubeObject,
    part: "status" | undefined,
    patchOf: (current: KubeObject) => ObjectPatch | undefined | Promise<ObjectPatch | undefined>,
  ): Patched {
    const subresource = kind.status?.subresource ? part : undefined;
    for (let current = object, attempts = 0; ;) {
      const patch = await patchOf(current);
      if (!patch) return current;
      let refusal: unknown;
      // A JSON patch would overwrite what the cache has trimmed away, so it is made from the live object.
      if (!patch.json || current !== object) {
        try {
          const reply = await this.#patchOnce(kind, current, patch, { subresource });
          this.#record(part ? "patch the status of" : "patch", kind, current, reply);
          if (part && !subresource) await this.#checkStatusStored(kind, patch.merge, reply);
          warnOfUnstored(this.#state, kind, patch.merge, reply, part);
          return reply;
        } catch (error) {
          if (isApiError(error, "NotFound") && !subresource) return undefined;
          // A JSON patch that no longer fits fails before its version is compared.
          const mayBeStale = isApiError(error, "Invalid") && patch.json && error.causes.length === 0;
          if (!(mayBeStale || isApiError(error, "Conflict") || isApiError(error, "NotFound"))) throw error;
          if (++attempts === maxAttempts) throw error;
          refusal = error;
        }
      }
      const live = await this.#options.access.getLive(kind, object.metadata, this.#state.callSignal);
      if (live?.metadata.uid !== object.metadata.uid) return undefined;
      if (isApiError(refusal, "NotFound")) throw new SchemaMismatchError(subresourceMismatch(kind));
      const unchanged = live.metadata.resourceVersion === current.metadata.resourceVersion;
      if (isApiError(refusal, "Invalid") && unchanged) throw refusal;
      current = live;
    }
  }

  #patchOnce(kind: Kind, { metadata }: KubeObject, patch: ObjectPatch, options?: WriteOptions): Promise<KubeObject> {
    const body = withPrecondition(patch, metadata.resourceVersion);
    return this.#options.access.patch(kind, metadata, body, { ...this.#writeOptions(), ...options });
  }

  /** Where a CRD has the subresource, the main endpoint ignores the status without a word. */
  async #checkStatusStored(kind: Kind, { status }: Fields, reply: KubeObject): Promise<void> {
    if (isStored(status, field(reply, "status"))) return;
    const served = await this.#options.schemas.get(kind, { fresh: true });
    const { apiVersion, plural } = kind;
    const has = served?.statusSubresource ?? (await this.#options.access.discover({ apiVersion, plural }))?.status;
    if (has) throw new SchemaMismatchError(subresourceMismatch(kind));
  }

  #writeOptions(fieldValidation: WriteOptions["fieldValidation"] = "Strict"): WriteOptions {
    const { fieldManager } = this.#options.ownership;
    return { fieldManager, fieldValidation, signal: this.#state.callSignal };
  }

  /** The write was guarded by the version of `before`, so a new version can only be its own. */
  #record(verb: string, kind: Kind, before: KubeObject | undefined, after: KubeObject): void {
    const [{ queueKey, env, observer, readSet }, { ownWrites }] = [this.#state, this.#options];
    observer.wrote(verb, kind, before, after);
    readSet.recordWrite(kind, before, after);
    if (env.operator.dryRun || after.metadata.resourceVersion === before?.metadata.resourceVersion) return;
    ownWrites.record(writeIdOf(kind, after), queueKey);
    if (before) return this.onUpdate?.(before, after);
    this.#created.push(after);
    for (const old of this.#deleted) if (replaces(after, old)) ownWrites.record(old.metadata.uid, queueKey);
  }
}

function replaces({ kind, metadata }: KubeObject, old: KubeObject): boolean {
  if (kind !== old.kind || metadata.namespace !== old.metadata.namespace) return false;
  return metadata.name === old.metadata.name || metadata.generateName !== undefined;
}
