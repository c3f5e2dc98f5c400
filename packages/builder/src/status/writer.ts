// Writes a status once, when the user's function has ended, however it ended. The changes are merged onto the newest
// status, so other writers' fields stay. If the server refuses it, less is written, down to the condition alone: an
// old `True` never stands for a reconcile that failed.
import { deepFreeze, developerError, findCondition, helpAt } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { ServedSchema } from "@keelson/client";
import { messageOf } from "@keelson/manager";
import { newestOf } from "../objects/access.ts";
import type { ObjectAccess } from "../objects/access.ts";
import type { ObjectWriter } from "../objects/writer.ts";
import { requiredBy, SchemaMismatchError } from "../schema/mismatch.ts";
import type { Schemas } from "../schema/schemas.ts";
import { keeps, schemaOf } from "../schema/structural.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import { reportFailure, resultOf } from "../state/result.ts";
import type { ReconcileState } from "../state/state.ts";
import { stalled } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import type { ReconcileResult } from "../types/report.ts";
import { conditionsOf, pausedCondition, StatusDraft, statusOf } from "./draft.ts";
import { missingFrom, withoutPlaceholders, withPlaceholders } from "./placeholders.ts";

/** When a reconcile is tried again if a write showed a mismatch that the published schema does not, or cannot, show. */
const unconfirmedMismatch = { schemaLags: 5000, schemaUnknown: 300_000 };

/** A reconcile that would be reported as ready has left out a field that the status requires. */
class IncompleteStatusError extends Error {}

/** What it takes to write a status. */
export interface StatusDeps {
  readonly state: ReconcileState;
  readonly spec: ControllerSpec;
  readonly access: Pick<ObjectAccess, "primary">;
  readonly writer: ObjectWriter;
  readonly schemas: Schemas;
}

/** `object` has no placeholders in its status. There is no draft unless the controller reports. */
type Work = (object: KubeObject, draft: StatusDraft | undefined) => Promise<Outcome | undefined>;

/** The status of the object that one reconcile works on. */
export class StatusWriter {
  readonly #deps: StatusDeps;
  readonly #kind: Kind;
  readonly #object: KubeObject;

  constructor(deps: StatusDeps, kind: Kind, object: KubeObject) {
    this.#deps = deps;
    this.#kind = kind;
    this.#object = object;
  }

  /** Does some work, unless the installed CRD could not store its status, and writes the status however that ends. */
  async writeAfter(work: Work): Promise<ReconcileResult> {
    const [{ state, spec, writer, schemas }, kind, stored] = [this.#deps, this.#kind, this.#object];
    const served = spec.reports && (await schemas.get(kind));
    // A finalizer does not depend on the status, so an object can always be deleted.
    const mismatch = served && !stored.metadata.deletionTimestamp && schemas.mismatch(kind, served);
    if (mismatch) return this.#writeMismatch(served, this.#stall(served, mismatch));

    const object = spec.reports ? withRealStatus(stored) : stored;
    const draft = spec.reports && this.#draftOf(object);
    writer.onUpdate = draft?.recordWrite.bind(draft);
    const ended = await work(object, draft).then(
      (outcome) => resultOf(state, outcome),
      (error: unknown) => reportFailure(state, stored, error),
    );
    if (!draft || state.env.forceSignal.aborted) return ended;
    try {
      await this.#write(draft, ended);
      return ended;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (ended.result !== "done" || !stored.metadata.deletionTimestamp) return this.#onRefusal(draft, ended, error);
      state.log.warn(
        { err: error },
        "The status that the finalizer set cannot be written, and the object goes without it",
      );
      return ended;
    }
  }

  /** Writes a result alone, with none of the function's changes. A `True` condition is taken away if all else fails. */
  async writeResult(ended: ReconcileResult): Promise<void> {
    const { state, spec } = this.#deps;
    const type = spec.reports?.type;
    if (type === undefined) return;
    try {
      await this.#write(this.#draftOf(withRealStatus(this.#object)), ended);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      state.log.error(
        { err: error },
        `The condition ${type} cannot be written, so only an Event tells how the run ended`,
      );
      state.env.events.warning(this.#object, "StatusRefused", state.redactor.redact(messageOf(error)));
      const withdrawn = (current: KubeObject): object => {
        const conditions = conditionsOf(statusOf(current));
        if (findCondition(conditions, type)?.status !== "True") return current;
        const others = conditions.filter((each) => each.type !== type);
        return { ...current, status: { ...statusOf(current), conditions: others } };
      };
      await isAccepted(this.#patch(withdrawn));
    }
  }

  /** Adds the condition `Paused`, and leaves the rest as the last reconcile did. Says false if it said so already. */
  async writePaused(message: string): Promise<boolean> {
    const { state, spec, schemas } = this.#deps;
    if (spec.reports?.type === undefined) return true;
    const before = findCondition(conditionsOf(statusOf(this.#object)), pausedCondition.type);
    // Without its reason it could not be told from an operator's own, nor so removed.
    const hasReason = this.#kind.status?.conditionFields?.includes("reason") !== false;
    if (!hasReason || (before && before.reason !== pausedCondition.reason)) return true;
    await schemas.get(this.#kind);
    const draft = this.#draftOf(withRealStatus(this.#object));
    draft.setCondition({ ...pausedCondition, message }, state.env.clock.now());
    // Where the CRD allows no such condition, the Event has to do.
    await isAccepted(this.#write(draft));
    return before?.message !== message;
  }

  async #write(draft: StatusDraft, ended?: ReconcileResult): Promise<void> {
    const { state, spec } = this.#deps;
    const now = state.env.clock.now();
    // An object that has been cleaned up is about to go, and is not "ready".
    const finalized = ended?.result === "done" && this.#object.metadata.deletionTimestamp !== undefined;
    const { type, set } = spec.reports ?? {};
    const final = draft.fork();
    if (type !== undefined && ended && ended.result !== "retry" && !finalized) {
      final.report(type, ended, now, set);
      if (type === "Ready") checkComplete(this.#kind, final);
    }
    final.finish((text) => state.forTenant(state.redactor.redact(text)), now);
    const requeue = state.enqueuer("another writer changed the same list in the status");
    await this.#patch((current) => {
      const stored = statusOf(current);
      const status = withPlaceholders(final.mergeOnto(withoutPlaceholders(stored), requeue), stored, final.schema, now);
      return Object.keys(status).length + Object.keys(stored).length > 0 ? { ...current, status } : current;
    });
  }

  async #patch(edited: (current: KubeObject) => object): Promise<void> {
    const { access, writer } = this.#deps;
    await writer.patchTo(this.#kind, newestOf(access.primary, this.#object), edited, "status");
  }

  /** The old condition must not stand, nor the other fields be lost, just because the server refuses one field. */
  async #onRefusal(draft: StatusDraft, ended: ReconcileResult, error: Error): Promise<ReconcileResult> {
    const [{ state, schemas }, kind] = [this.#deps, this.#kind];
    const causes = isApiError(error) ? error.causes : [];
    const unknown = causes.filter(({ reason }) => reason === "UnknownField").map(({ field }) => field!);
    const generation = /^status\.(?:conditions\[\d+\]\.)?observedGeneration$/;
    if (unknown.length > 0 && unknown.every((path) => generation.test(path))) {
      // Of a kind that does not list its fields, nothing said that the CRD has these.
      const guessed = !kind.status?.fields?.includes("observedGeneration");
      if (guessed && (await isAccepted(this.#write(draft.withoutGeneration(), ended)))) return ended;
    }

    let refused: ReconcileResult;
    if (error instanceof SchemaMismatchError || unknown.length > 0) {
      const served = await schemas.get(kind, { fresh: true });
      const mismatch = served && schemas.mismatch(kind, served);
      // Trying again at once would only repeat whatever the function did and could not record.
      refused = this.#stall(served, mismatch ?? error.message);
      const confirmed = served && (mismatch || unknown.some((path) => isPruned(served, path)));
      if (!confirmed) state.requeueWithin(unconfirmedMismatch[served ? "schemaLags" : "schemaUnknown"]);
      if (error instanceof SchemaMismatchError) return this.#writeMismatch(served, refused);
    } else refused = reportFailure(state, this.#object, error);
    if (ended.result === "failed") refused = { ...ended, message: `${ended.message}. Also: ${refused.message}` };

    const paths = isApiError(error) ? causes.map(({ field }) => field) : /\bstatus\.\w+/.exec(error.message);
    const named = Object.keys(draft.fields).filter((key) => paths?.some((path) => path?.split(/[.[]/)[1] === key));
    const rest = error instanceof IncompleteStatusError ? draft : named.length > 0 && draft.fork(named);
    if (!rest || !(await isAccepted(this.#write(rest, refused)))) await this.writeResult(refused);
    return refused;
  }

  /** Ends a reconcile for a CRD that cannot store its status, and enqueues the key when the CRD changes. */
  #stall(served: ServedSchema | undefined, why: string): ReconcileResult {
    const [{ state, schemas }, kind] = [this.#deps, this.#kind];
    const message = state.redactor.redact(why);
    state.subscriptions.push(schemas.onChange(kind, served, state.enqueuer(`the CRD of ${kind.kind} changed`)));
    state.log.error(helpAt("schemamismatch"), `${message}. If the CRD is right, correct the operator's kind`);
    state.env.events.warning(this.#object, "SchemaMismatch", message);
    return stalled("SchemaMismatch", message);
  }

  /** Puts a mismatch on the object in whatever way the installed CRD takes, if there is one and the rights allow it. */
  async #writeMismatch(served: ServedSchema | undefined, ended: ReconcileResult): Promise<ReconcileResult> {
    const kind = this.#kind;
    const { schema, statusSubresource: subresource = !kind.status?.subresource } = served ?? {};
    if (!keeps(schema, "status") || !keeps(schemaOf(schema, "status"), "conditions")) return ended;
    const differs = subresource !== Boolean(kind.status?.subresource);
    if (differs && (subresource || this.#deps.spec.options.finalizer === false)) return ended;
    const installed = differs ? { ...kind, status: { ...kind.status, subresource } } : kind;
    await new StatusWriter(this.#deps, installed, this.#object).writeResult(ended);
    return ended;
  }

  #draftOf(object: KubeObject): StatusDraft {
    return new StatusDraft(this.#kind, object, schemaOf(this.#deps.schemas.known(this.#kind)?.schema, "status"));
  }
}

/** Whoever waits for `Ready` may rely on the fields that the schema requires. */
function checkComplete(kind: Kind, { fields, schema }: StatusDraft): void {
  if (findCondition(conditionsOf(fields), "Ready")?.status !== "True") return;
  const unset = [...requiredBy(kind).filter((name) => fields[name] === undefined), ...missingFrom(fields, schema)];
  if (unset.length === 0) return;
  const names = [...new Set(unset)].map((name) => `status.${name}`).join(", ");
  throw developerError(
    new IncompleteStatusError(`The run did not set ${names}, which the schema requires. Set it, or make it optional`),
    `The operator did not set ${names}`,
  );
}

function isPruned({ schema }: ServedSchema, path: string): boolean {
  let node: ServedSchema["schema"] | undefined = schema;
  for (const [step] of path.matchAll(/\[\d+\]|[^.[]+/g)) {
    if (!step.startsWith("[") && !keeps(node, step)) return true;
    node = step.startsWith("[") ? node?.items : schemaOf(node, step);
  }
  return false;
}

/** Whether a write failed for what it carried, so that one with less may pass. */
function isRefusal(error: unknown): error is Error {
  if (!isApiError(error))
    return [SchemaMismatchError, IncompleteStatusError, TypeError, RangeError].some((type) => error instanceof type);
  return (
    [400, 403, 413, 422].includes(error.code) || /denied the request|too large|larger than max/.test(error.message)
  );
}

async function isAccepted(write: Promise<void>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (isRefusal(error)) return false;
    throw error;
  }
}

function withRealStatus(object: KubeObject): KubeObject {
  const stored = statusOf(object);
  const status = withoutPlaceholders(stored);
  return status === stored ? object : deepFreeze({ ...object, status });
}
