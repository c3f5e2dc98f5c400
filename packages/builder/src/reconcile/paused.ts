import type { Kind, KubeObject } from "@keelson/api";
import { StatusWriter } from "../status/writer.ts";
import type { StatusDeps } from "../status/writer.ts";
import { pausedAnnotation } from "../types/marks.ts";
import { waiting } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import type { ContextDeps } from "./context.ts";

/** All that is done for a paused object: its kept runnables stop, and it says that it is paused. */
export async function reportPaused(deps: StatusDeps & ContextDeps, kind: Kind, object: KubeObject): Promise<Outcome> {
  const { state, runnables } = deps;
  const what = object.metadata.deletionTimestamp ? "Its deletion waits" : "It is not reconciled";
  const message = `This ${kind.kind} is paused. ${what} until the annotation ${pausedAnnotation} is removed`;
  await runnables.stopAllFor(state.queueKey);
  if (await new StatusWriter(deps, kind, object).writePaused(message)) {
    state.log.info(message);
    state.env.events.normal(object, "Paused", message);
  }
  return waiting("Paused", message);
}
