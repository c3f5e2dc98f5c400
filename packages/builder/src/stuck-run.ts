import { sleep } from "@keelson/api";
import { failure } from "./state/result.ts";
import { overrun } from "./reconcile/handler.ts";
import type { Attempt, Run } from "./state/state.ts";
import { reportEnding } from "./status/writer.ts";

/** How soon a stuck run is reported again, since an earlier report may have been lost or overwritten. */
const reminder = { first: 30_000, most: 600_000 };

/**
 * Waits until the function that a run gave up on has returned. Meanwhile it only reports: a finalizer or a claim on the
 * object must stay for as long as that function may act. `idle` is given 1 when it begins to rest, and -1 when it ends.
 */
export async function outwait(run: Run, attempt: Attempt, idle: (change: number) => void): Promise<void> {
  const { plan, context, watches } = run.services;
  const returned = new AbortController();
  void run.progress.abandoned!.then(() => returned.abort());
  for (let ms = reminder.first; ; ms = Math.min(ms * 2, reminder.most)) {
    idle(1);
    await sleep(context.clock, ms, returned.signal);
    idle(-1);
    if (returned.signal.aborted) return run.log.info("The function that overran its timeout has returned");
    if (context.signal.aborted) continue;
    const object = watches.primary?.get(run.key);
    const ending = failure(run, object, overrun(run), attempt);
    if (!object) continue;
    await reportEnding(run, plan.primary!, object, ending).catch((error: unknown) =>
      run.log.warn({ err: error }, "The stuck run cannot be reported on its object, which is tried again"),
    );
  }
}
