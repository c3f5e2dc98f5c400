import type { Kind, KubeInput, KubeObject } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { DeleteOptions, WriteOptions } from "@keelson/client";
import { warnOfDropped } from "./unstored-fields.ts";
import { describe } from "../types/keys.ts";
import type { Run } from "../state/state.ts";
import { deletedBy, storedBy } from "../triggers/watches.ts";

/** Tries of one write before its conflict fails the run. */
export const mostTries = 8;

export function writeOptions({ services, callSignal }: Run): WriteOptions {
  return { fieldManager: services.ownership.fieldManager, fieldValidation: "Strict", signal: callSignal };
}

/** Takes note of a write that was guarded by the version of `before`, so that a new version can only be its own. */
export function wrote(run: Run, verb: string, kind: Kind, before: KubeObject | undefined, after: KubeObject): void {
  const { authors, fights, context, metrics } = run.services;
  const object = describe(kind, after.metadata);
  run.note("writes", `${verb} ${object}`);
  run.readSet.wrote(kind, before, after);
  if (context.operator.dryRun || after.metadata.resourceVersion === before?.metadata.resourceVersion) return;
  authors.set(storedBy(kind, after), run.id);
  if (before) run.status?.wrote(before, after);
  else {
    run.created.push(after);
    for (const old of run.deleted) if (replaces(after, old)) authors.set(deletedBy(old), run.id);
  }
  const fight = fights.wrote(object, before, after);
  if (!fight) return;
  const message =
    `${context.name} keeps rewriting ${fight.fields.join(", ")} of ${object}. ` +
    "Either another writer changes these too, or they differ on every run: leave them out, or make them stable";
  metrics.counts.fights++;
  run.log.warn(fight, message);
  context.events.warning(after, "WriteFight", message);
}

export async function create(run: Run, kind: Kind, object: KubeInput): Promise<KubeObject> {
  const reply = await run.services.context.client.create(kind, object, writeOptions(run));
  wrote(run, "create", kind, undefined, reply);
  warnOfDropped(run, kind, object, reply);
  return reply;
}

function replaces({ kind, metadata }: KubeObject, old: KubeObject): boolean {
  if (kind !== old.kind || metadata.namespace !== old.metadata.namespace) return false;
  return metadata.name === old.metadata.name || metadata.generateName !== undefined;
}

interface RemoveOptions extends DeleteOptions {
  /** Runs the key again once the object has gone, unless this run has made it or replaces it. */
  readonly echo?: boolean;
}

/** Deletes this very object. Says whether it is gone, rather than terminating. */
export async function remove(run: Run, kind: Kind, object: KubeObject, given: RemoveOptions = {}): Promise<boolean> {
  const { echo, ...options } = given;
  const { context, authors } = run.services;
  const { uid, deletionTimestamp } = object.metadata;
  if (deletionTimestamp && options.gracePeriodSeconds === undefined) return false;
  await run.readSet.confirm();
  try {
    // Background is spelt out because a Job would otherwise leave its Pods behind.
    const lingering = await context.client.delete(kind, object.metadata, {
      propagationPolicy: "Background",
      ...options,
      preconditions: { ...options.preconditions, uid },
      signal: run.callSignal,
    });
    run.note("writes", `delete ${describe(kind, object.metadata)}`);
    run.readSet.wrote(kind, object, object);
    if (echo && !run.created.some((made) => replaces(made, object))) run.deleted.push(object);
    else if (!lingering) authors.set(deletedBy(object), run.id);
    return !lingering;
  } catch (error) {
    if (isApiError(error, "Conflict") && !options.preconditions) return true;
    throw error;
  }
}

/**
 * Deletes a child, guarded by its version, so that one that has been released or taken over since it was cached is
 * spared. Says whether it is gone or no longer `doomed`.
 */
export async function removeChild(
  run: Run,
  kind: Kind,
  child: KubeObject,
  doomed: (child: KubeObject) => boolean,
  options?: RemoveOptions,
): Promise<boolean> {
  for (let current = child, tries = 1; ; tries++) {
    const { resourceVersion } = current.metadata;
    try {
      return await remove(run, kind, current, { ...options, preconditions: { resourceVersion } });
    } catch (error) {
      if (!isApiError(error, "Conflict") || tries === mostTries) throw error;
    }
    const live = await run.services.context.client.get(kind, child.metadata, { signal: run.callSignal });
    run.readSet.check(kind, child.metadata, live);
    if (live?.metadata.uid !== child.metadata.uid || !doomed(live)) return true;
    current = live;
  }
}
