import type { Fields, Kind, KubeObject } from "../../api/src/index.ts";
import { isApiError } from "../../client/src/index.ts";
import type { Run } from "./run.ts";
import { mostTries, writeOptions, wrote } from "./writes.ts";

/**
 * Sends the merge patch that `change` gives, if any, guarded by the object's version. After a conflict it asks again
 * about the live object. Gives `undefined` once the object is gone, or another has its name.
 */
export async function patch(
  run: Run,
  kind: Kind,
  object: KubeObject,
  change: (current: KubeObject) => Fields | undefined,
  part?: "status",
): Promise<KubeObject | undefined> {
  const { client } = run.services.context;
  const options = { ...writeOptions(run), subresource: kind.status?.subresource ? part : undefined };
  for (let current = object, tries = 1; ; tries++) {
    const fields = change(current);
    if (!fields) return current;
    const metadata = { ...(fields.metadata as Fields), resourceVersion: current.metadata.resourceVersion };
    try {
      const reply = await client.patch(kind, current.metadata, { merge: { ...fields, metadata } }, options);
      wrote(run, part ? "patch the status of" : "patch", kind, current, reply);
      return reply;
    } catch (error) {
      if (isApiError(error, "NotFound")) return undefined;
      if (!isApiError(error, "Conflict") || tries === mostTries) throw error;
    }
    const live = await client.get(kind, object.metadata, { signal: run.callSignal });
    if (live?.metadata.uid !== object.metadata.uid) return undefined;
    current = live;
  }
}
