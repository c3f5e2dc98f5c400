// `ctx.apply`'s option `replace`: deletes a child whose immutable field must change, so that it can be made anew.
import { developerError, matchesSelector } from "@keelson/api";
import type { Fields, Kind, KubeObject, LabelSelector } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { ApiError } from "@keelson/client";
import type { Owner, OwnerDeps } from "../ownership/ownership.ts";
import { watchesOf } from "../spec/spec.ts";
import { describe } from "../types/keys.ts";
import { WaitingError } from "../types/outcome.ts";
import { field } from "../util/diff.ts";
import { isImmutable } from "./exclusions.ts";

/** The child to replace, and the object to take its place. */
interface Replacement {
  readonly kind: Kind;
  readonly live: KubeObject;
  readonly body: Fields;
  /** What the server said to the update. */
  readonly refusal: ApiError;
  readonly dependents: "cascade" | "orphan";
}

/** Resolves once the child has gone, and ends the reconcile as `waiting` if that takes a while. */
export async function deleteToReplace(deps: OwnerDeps, owner: Owner, replacement: Replacement): Promise<void> {
  const { state, spec, writer, ownership } = deps;
  const { kind, live, body, refusal, dependents } = replacement;
  const object = describe(kind, live.metadata);
  const pods = field(field(live, "spec"), "template");
  if (dependents === "orphan" && pods) checkSelects(object, body, pods);
  // A right that names its objects allows no plain create. The refusal of the update then has to do.
  if (!watchesOf(spec, kind).some(({ read }) => read.names)) await checkCreatable(deps, kind, body);
  else if (!refusal.causes.every(isImmutable)) throw refusal;
  if (state.env.operator.dryRun) throw new WaitingError("DryRun", `A dry run stops before replacing ${object}`);
  // The old Pods must not run beside the new ones.
  const propagationPolicy = dependents === "orphan" ? "Orphan" : pods ? "Foreground" : "Background";
  const isOurs = (child: KubeObject): boolean =>
    ownership.controls(owner, child) && child.metadata.generation === live.metadata.generation;
  const gone = await writer.deleteChild(kind, live, isOurs, { propagationPolicy, requeue: true });
  const message = `Replacing ${object}, since a field that cannot be changed is to have another value`;
  state.log.info(message);
  if (owner.object) state.env.events.normal(owner.object, "Replacing", message);
  if (!gone) throw stillGoing(kind, live);
}

/** The child's end enqueues its owner. */
export function stillGoing(kind: Kind, child: KubeObject): WaitingError {
  return new WaitingError("Replacing", `Waiting for ${describe(kind, child.metadata)} to go, so that it is made anew`);
}

/** Nothing is deleted for the sake of an object that the server would refuse. It validates before it looks at the name. */
async function checkCreatable({ state, access, ownership }: OwnerDeps, kind: Kind, body: Fields): Promise<void> {
  const { fieldManager } = ownership;
  try {
    await access.create(kind, body, {
      dryRun: true,
      fieldManager,
      fieldValidation: "Strict",
      signal: state.callSignal,
    });
  } catch (error) {
    if (!isApiError(error)) throw error;
    // The child that is there holds the name, and may hold the ports, addresses and quota.
    const allocated =
      error.causes.length > 0 && error.causes.every(({ message }) => message?.includes("already allocated"));
    if (error.reason !== "AlreadyExists" && !allocated && !error.message.includes("exceeded quota")) throw error;
  }
}

/** Pods that the new object does not select would run on for ever. */
function checkSelects(object: string, body: Fields, template: unknown): void {
  const selector = field(body.spec, "selector") as LabelSelector | undefined;
  const labels = field(field(template, "metadata"), "labels") as Record<string, string> | undefined;
  if (!field(selector, "matchLabels") && !field(selector, "matchExpressions")) return;
  if (matchesSelector(selector, labels)) return;
  const problem = `${object} is not replaced, since its new selector would leave its Pods behind`;
  throw developerError(new Error(`${problem}. Keep the selector, or say replace: "cascade"`), problem);
}
