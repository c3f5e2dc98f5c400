import type { Kind } from "@keelson/api";
import type { SelectedNamespaces } from "@keelson/cache";
import { isApiError } from "@keelson/client";
import type { RunContext } from "../../runnable/runnable.ts";
import type { MigrationJob } from "./migrator.ts";

/**
 * Under a namespace selector only the server can say how far the rights go. Storage is the CRD's concern, so with rights
 * in the whole cluster every object is migrated. Otherwise those of the selected namespaces that are granted are.
 */
export async function withinReach(
  job: MigrationJob,
  selected: SelectedNamespaces,
  { client, signal }: RunContext,
): Promise<MigrationJob> {
  const reach = (kind: Kind): Promise<(string | undefined)[]> =>
    selected.wherePermitted(kind.scope === "Cluster" ? [] : selected.names(), async (namespace) => {
      try {
        for await (const _ of client.pages(kind, { namespace, metadataOnly: true, pageSize: 1, signal })) break;
      } catch (error) {
        // Rights are checked before the server looks for the kind.
        if (!isApiError(error, "NotServed")) throw error;
      }
      return namespace;
    });
  await selected.whenSynced(signal);
  const namespaces = await reach(job.kind);
  const dependents = [];
  for (const each of job.dependents) {
    const where = each.namespace || each.kind.scope === "Cluster" ? [each.namespace] : await reach(each.kind);
    dependents.push(...where.map((namespace) => ({ ...each, namespace })));
  }
  return { ...job, namespaces, dependents, seesAll: namespaces.includes(undefined), narrow: undefined };
}
