import { nameSelector, namespacesFor } from "@keelson/api";
import { isAbsentNamespace } from "@keelson/cache";
import type { RunContext } from "@keelson/manager";
import type { DynamicWatches } from "../triggers/dynamic-watches.ts";
import type { ActiveWatch } from "../triggers/watches.ts";
import { ignoreNotServed } from "./access.ts";
import type { ObjectAccess } from "./access.ts";

/** The access of a running controller: its informers, and its runnable's client. */
export function clusterAccess(
  context: RunContext,
  watches: readonly ActiveWatch[],
  dynamic: DynamicWatches,
): ObjectAccess {
  const { client, cache, reader, operator } = context;
  const primary = watches.find(({ role }) => role === "for");
  const primaryReader = primary && cache.reader([primary.read]);
  const owned = watches.filter(({ role }) => role === "owns");
  return {
    reader,
    dynamic,
    primary: primary?.informer,
    owned: owned.map((each) => ({
      ...each,
      unsettled: (key, namespace) => each.informer.list({ namespace, index: [each.byOwner!, key] }),
    })),
    getPrimary: async (key, live) =>
      primary?.informer.get(key) && (live ? primaryReader!.live : primaryReader!).get(primary.read.kind, key),
    getLive: (kind, key, signal) => client.get(kind, key, { signal }),
    getMetadata: (kind, key, signal) => client.get(kind, key, { metadataOnly: true, signal }),
    async listChildren({ read: { kind, namespace: declared, names }, noOwnerReference }, owner, matchLabels) {
      const namespaces = namespacesFor(
        { kind, namespace: declared ?? (noOwnerReference ? undefined : owner.namespace) },
        operator,
      );
      const lists = namespaces.flatMap((namespace) =>
        (names ?? [undefined]).map(async (name) => {
          const options = { namespace, labelSelector: { matchLabels }, fieldSelector: name && nameSelector(name) };
          const list = await client.list(kind, options).catch(async (error: unknown) => {
            if (!(await isAbsentNamespace(client, namespace, error))) ignoreNotServed(error);
          });
          return list?.items ?? [];
        }),
      );
      return (await Promise.all(lists)).flat();
    },
    create: (...args) => client.create(...args),
    apply: (...args) => client.apply(...args),
    patch: (...args) => client.patch(...args),
    delete: (...args) => client.delete(...args),
    discover: (...args) => client.discover(...args),
    schema: (...args) => client.schema(...args),
    client: (overrides) => client.with(overrides),
  };
}
