import { backoffDelay, sleep } from "@keelson/api";
import { ObjectWriter } from "../objects/writer.ts";
import { reportFailure } from "../state/result.ts";
import type { ReconcileState } from "../state/state.ts";
import { StatusWriter } from "../status/writer.ts";
import { overrunError } from "./handler.ts";
import type { ReconcileDeps } from "./reconcile.ts";

/** How soon an abandoned reconcile is reported again, since an earlier report may have been lost or overwritten. */
const reminder = { initial: 30_000, max: 600_000 };

/**
 * After a reconcile that abandoned the user's function, or a step's: waits until that has returned. Meanwhile it only reports, since
 * a finalizer or a claim on the object must stay for as long as the function may act.
 */
export async function waitForAbandoned(shared: ReconcileDeps, state: ReconcileState): Promise<void> {
  const { env, log, progress } = state;
  const deps = { ...shared, state, writer: new ObjectWriter(state, shared) };
  const returned = new AbortController();
  void progress.quiet().then(() => returned.abort());
  for (let reports = 0; ; reports++) {
    progress.awaitingAbandoned = true;
    await sleep(env.clock, backoffDelay(reminder, reports), returned.signal);
    progress.awaitingAbandoned = false;
    if (returned.signal.aborted) {
      if (progress.abandoned || reports > 0) log.info("The function that overran its timeout has returned");
      return;
    }
    if (env.signal.aborted) continue;
    const object = deps.access.primary?.get(state.key);
    const result = reportFailure(state, object, overrunError(state));
    if (!object) continue;
    await new StatusWriter(deps, deps.spec.primary!, object)
      .writeResult(result)
      .catch((error: unknown) =>
        log.warn({ err: error }, "The stuck run cannot be reported on its object, which is tried again"),
      );
  }
}
