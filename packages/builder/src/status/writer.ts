import { compareVersions, deepFreeze, findCondition } from "@keelson/api";
import type { Fields, Kind, KubeObject } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { ServedSchema } from "@keelson/client";
import { messageOf } from "@keelson/manager";
import { endingOf, failure } from "../state/result.ts";
import { stalled } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import { patchTo } from "../objects/patch.ts";
import { missingFrom, withoutPlaceholders, withPlaceholders } from "./placeholders.ts";
import type { Attempt, Run } from "../state/state.ts";
import { requiredBy, SchemaMismatch } from "../schema/mismatch.ts";
import { conditionsOf, StatusDraft, statusOf } from "./draft.ts";
import type { Ending } from "./draft.ts";
import { keeps, schemaOf } from "../schema/structural.ts";

/** When a run is tried again if a write showed a mismatch that the published schema does not, or cannot, show. */
const unconfirmedMismatch = { schemaLags: 5000, schemaUnknown: 300_000 };

/** A run that would be reported as ready has left out a field that the status requires. */
class Incomplete extends Error {}

/** Does some work, unless the installed CRD could not store its status, and writes the status however that ends. */
export async function withStatus(
  run: Run,
  kind: Kind,
  stored: KubeObject,
  attempt: Attempt,
  work: (status: StatusDraft | undefined, object: KubeObject) => Promise<Outcome | undefined>,
): Promise<Ending> {
  const { plan, context, schemas } = run.services;
  const served = plan.reports && (await schemas.get(kind));
  // A finalizer does not depend on the status, so an object can always be deleted.
  const mismatch = served && !stored.metadata.deletionTimestamp && schemas.mismatch(kind, served);
  if (mismatch) return reportMismatch(run, kind, stored, served, stall(run, kind, stored, served, mismatch));

  const object = plan.reports ? asMeant(stored) : stored;
  const draft = (run.status = plan.reports && draftOf(run, kind, object));
  const ending = await work(draft, object).then(
    (outcome) => endingOf(run, outcome),
    (error: unknown) => failure(run, stored, error, attempt),
  );
  if (!draft || context.forceSignal.aborted) return ending;
  try {
    await writeStatus(run, kind, stored, draft, ending);
    return ending;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    if (ending.result === "done" && stored.metadata.deletionTimestamp) {
      run.log.warn(
        { err: error },
        "The status that the finalizer set cannot be written, and the object goes without it",
      );
      return ending;
    }
    return reportRefusal(run, kind, stored, draft, ending, error, attempt);
  }
}

/** Writes an ending alone, with none of the function's changes. A `True` condition is taken away if all else fails. */
export async function reportEnding(run: Run, kind: Kind, object: KubeObject, ending: Ending): Promise<void> {
  const type = run.services.plan.reports?.type;
  if (type === undefined) return;
  try {
    await writeStatus(run, kind, object, draftOf(run, kind, asMeant(object)), ending);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    run.log.error({ err: error }, `The condition ${type} cannot be written, so only an Event tells how the run ended`);
    const { events } = run.services.context;
    events.warning(object, "StatusRefused", run.redactor.redact(messageOf(error)));
    const withdrawn = (current: KubeObject): object => {
      const conditions = conditionsOf(statusOf(current));
      if (findCondition(conditions, type)?.status !== "True") return current;
      const others = conditions.filter((each) => each.type !== type);
      return { ...current, status: { ...statusOf(current), conditions: others } };
    };
    await patchTo(run, kind, latest(run, object), withdrawn, "status").catch((again: unknown) => {
      if (!isRefusal(again)) throw again;
    });
  }
}

async function writeStatus(
  run: Run,
  kind: Kind,
  object: KubeObject,
  draft: StatusDraft,
  ending: Ending,
): Promise<void> {
  const { plan, context } = run.services;
  const now = context.clock.now();
  // An object that has been cleaned up is about to go, and is not "ready".
  const finalized = ending.result === "done" && object.metadata.deletionTimestamp !== undefined;
  const { type, set } = plan.reports ?? {};
  const final = draft.fork();
  if (type !== undefined && ending.result !== "retry" && !finalized) {
    final.report(type, ending, now, set);
    if (type === "Ready") checkComplete(kind, final);
  }
  final.finish((text) => run.redactor.redact(text), now);
  const clash = run.waker("another writer changed the same list in the status");
  const edited = (current: KubeObject): object => {
    const stored = statusOf(current);
    const status = withPlaceholders(final.mergeOnto(withoutPlaceholders(stored), clash), stored, final.schema, now);
    return Object.keys(status).length + Object.keys(stored).length > 0 ? { ...current, status } : current;
  };
  await patchTo(run, kind, latest(run, object), edited, "status");
}

/** Whoever waits for `Ready` may rely on the fields that the schema requires. */
function checkComplete(kind: Kind, { fields, schema }: StatusDraft): void {
  if (findCondition(conditionsOf(fields), "Ready")?.status !== "True") return;
  const unset = [...requiredBy(kind).filter((name) => fields[name] === undefined), ...missingFrom(fields, schema)];
  if (unset.length === 0) return;
  const names = [...new Set(unset)].map((name) => `status.${name}`).join(", ");
  throw new Incomplete(`The run did not set ${names}, which the schema requires. Set it, or make it optional`);
}

/** The old condition must not stand, nor the run's other fields be lost, just because the server refuses one field. */
async function reportRefusal(
  run: Run,
  kind: Kind,
  object: KubeObject,
  draft: StatusDraft,
  ending: Ending,
  error: Error,
  attempt: Attempt,
): Promise<Ending> {
  const causes = isApiError(error) ? error.causes : [];
  const unknown = causes.filter(({ reason }) => reason === "UnknownField").map(({ field }) => field);
  if (
    unknown.length > 0 &&
    unknown.every((path) => /^status\.(?:conditions\[\d+\]\.)?observedGeneration$/.test(path!))
  ) {
    // Of a kind that does not list its fields, nothing said that the CRD has these.
    const guessed = !kind.status?.fields?.includes("observedGeneration");
    if (guessed && (await isAccepted(writeStatus(run, kind, object, draft.withoutGeneration(), ending)))) return ending;
  }

  let refused: Ending;
  if (error instanceof SchemaMismatch || unknown.length > 0) {
    const { schemas } = run.services;
    const served = await schemas.get(kind, { fresh: true });
    const mismatch = served && schemas.mismatch(kind, served);
    // Trying again at once would only repeat whatever the function did and could not record.
    refused = stall(run, kind, object, served, mismatch ?? error.message);
    const confirmed = served && (mismatch || unknown.some((path) => isPruned(served, path!)));
    if (!confirmed) run.requeueWithin(unconfirmedMismatch[served ? "schemaLags" : "schemaUnknown"]);
    if (error instanceof SchemaMismatch) return reportMismatch(run, kind, object, served, refused);
  } else refused = failure(run, object, error, attempt);
  if (ending.result === "failed") refused = { ...ending, message: `${ending.message}. Also: ${refused.message}` };

  const paths = isApiError(error) ? causes.map(({ field }) => field) : /\bstatus\.\w+/.exec(error.message);
  const named = (key: string): boolean => paths?.some((path) => path?.split(/[.[]/)[1] === key) === true;
  const rest = error instanceof Incomplete ? draft : draft.fork(Object.keys(draft.fields).filter(named));
  const worthTrying = error instanceof Incomplete || Object.keys(draft.fields).some(named);
  if (!worthTrying || !(await isAccepted(writeStatus(run, kind, object, rest, refused)))) {
    await reportEnding(run, kind, object, refused);
  }
  return refused;
}

/** Ends a run for a CRD that cannot store its status, and has it run again when the CRD changes. */
function stall(run: Run, kind: Kind, object: KubeObject, served: ServedSchema | undefined, why: string): Ending {
  const { context, schemas } = run.services;
  const message = run.redactor.redact(why);
  run.undos.push(schemas.onChange(kind, served, run.waker(`the CRD of ${kind.kind} changed`)));
  run.log.error(message);
  context.events.warning(object, "SchemaMismatch", message);
  return stalled("SchemaMismatch", message);
}

/** Puts a mismatch on the object in whatever way the installed CRD takes, if there is one and the rights allow it. */
async function reportMismatch(
  run: Run,
  kind: Kind,
  object: KubeObject,
  served: ServedSchema | undefined,
  ending: Ending,
): Promise<Ending> {
  const { schema, statusSubresource: subresource = !kind.status?.subresource } = served ?? {};
  if (!keeps(schema, "status") || !keeps(schemaOf(schema, "status"), "conditions")) return ending;
  const { plan } = run.services;
  const differs = subresource !== Boolean(kind.status?.subresource);
  if (differs && (subresource || plan.options.finalizer === false)) return ending;
  await reportEnding(run, differs ? { ...kind, status: { ...kind.status, subresource } } : kind, object, ending);
  return ending;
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
    return [SchemaMismatch, Incomplete, TypeError, RangeError].some((type) => error instanceof type);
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

function draftOf(run: Run, kind: Kind, object: KubeObject): StatusDraft {
  return new StatusDraft(kind, object, schemaOf(run.services.schemas.known(kind)?.schema, "status"));
}

function asMeant(object: KubeObject): KubeObject {
  const stored: Fields = statusOf(object);
  const status = withoutPlaceholders(stored);
  return status === stored ? object : deepFreeze({ ...object, status });
}

/** The newest cached state of the same object, which spares most conflicts. */
export function latest(run: Run, object: KubeObject): KubeObject {
  const cached = run.services.watches.primary?.get(run.key);
  const order = cached && compareVersions(cached.metadata.resourceVersion, object.metadata.resourceVersion);
  return cached?.metadata.uid === object.metadata.uid && order !== undefined && order > 0 ? cached : object;
}
