import { compareVersions } from "../../api/src/index.ts";
import type { Kind, KubeObject } from "../../api/src/index.ts";
import { isApiError } from "../../client/src/index.ts";
import { mergePatch } from "./diff.ts";
import { endingOf, failure } from "./ending.ts";
import type { Outcome } from "./outcome.ts";
import { patch } from "./patch.ts";
import type { Attempt, Run } from "./run.ts";
import { StatusDraft, statusOf } from "./status.ts";
import type { Ending } from "./status.ts";

/** Does some work, and writes the status however that ends. */
export async function withStatus(
  run: Run,
  kind: Kind,
  object: KubeObject,
  attempt: Attempt,
  work: (status: StatusDraft | undefined) => Promise<Outcome | undefined>,
): Promise<Ending> {
  const { plan, context } = run.services;
  const draft = (run.status = plan.reports && new StatusDraft(kind, object));
  const ending = await work(draft).then(endingOf, (error: unknown) => failure(run, object, error, attempt));
  if (!draft || context.forceSignal.aborted) return ending;

  try {
    await writeStatus(run, kind, object, draft, ending);
    return ending;
  } catch (error) {
    if (!isApiError(error, "Invalid")) throw error;
    // The old condition must not stand just because the server refuses some other field.
    const refused = failure(run, object, error, attempt);
    await writeStatus(run, kind, object, new StatusDraft(kind, object), refused);
    return refused;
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
  // An object that has been cleaned up is about to go, and is not "ready".
  const finalized = ending.result === "done" && object.metadata.deletionTimestamp !== undefined;
  const { type, set } = plan.reports ?? {};
  if (type !== undefined && ending.result !== "retry" && !finalized)
    draft.report(type, ending, context.clock.now(), set);
  const clash = run.waker("another writer changed the same list in the status");
  await patch(
    run,
    kind,
    latest(run, object),
    (current) => {
      const status = mergePatch(statusOf(current), draft.mergeOnto(statusOf(current), clash));
      return status && { status };
    },
    "status",
  );
}

/** The newest cached state of the same object, which spares most conflicts. */
export function latest(run: Run, object: KubeObject): KubeObject {
  const cached = run.services.watches.primary?.get(run.key);
  const order = cached && compareVersions(cached.metadata.resourceVersion, object.metadata.resourceVersion);
  return cached?.metadata.uid === object.metadata.uid && order !== undefined && order > 0 ? cached : object;
}
