// What happens to objects in a cluster with a past: restores, copies, and the marks of an earlier release.
import type { Kind, KubeObject } from "@keelson/api";
import type { Client } from "@keelson/client";
import { until } from "@keelson/controlplane/test/support";

/** Makes an object again as Velero or a replicator does: with its labels, annotations and finalizers alone. */
export function recreate(admin: Client, kind: Kind, object: KubeObject, changes: object = {}, fieldManager = "velero") {
  const { namespace, name, labels, annotations, finalizers } = object.metadata;
  const metadata = { namespace, name, labels, annotations, finalizers, ...changes };
  const fields = { ...object, metadata, status: undefined };
  return admin.create(kind, fields, { fieldManager });
}

/** Removes an object at once, whatever its finalizers. */
export async function erase(admin: Client, kind: Kind, { metadata }: KubeObject) {
  await until(async () => {
    if (await admin.delete(kind, metadata, { propagationPolicy: "Background" })) {
      await admin.patch(kind, metadata, { json: [{ op: "remove", path: "/metadata/finalizers" }] });
    }
    return !(await admin.get(kind, metadata));
  });
}

/**
 * Waits until the garbage collector has heard of this kind's objects so far. It lets an owner go without regard to a
 * dependent that its watch has yet to bring, and later deletes that one, even after an orphaning delete.
 */
export async function collectorHasSeen(admin: Client, kind: Kind) {
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "gone", uid: "gone" }];
  const { metadata } = await admin.create(kind, {
    metadata: { namespace: "default", generateName: "ownerless-", ownerReferences },
  });
  await until(async () => !(await admin.get(kind, metadata)), { timeout: 90_000 });
}

/** An object with only the marks that format 1 gives a child. */
export function inFormat1<T extends KubeObject>(child: T): T {
  const { "keelson.dev/owner-key": _key, ...labels } = child.metadata.labels!;
  const { "keelson.dev/made-as": _madeAs, ...named } = child.metadata.annotations!;
  const { "keelson.dev/owner": _owner, "keelson.dev/owner-kind": _kind, ...unnamed } = named;
  return {
    ...child,
    metadata: { ...child.metadata, labels, annotations: child.metadata.ownerReferences ? unnamed : named },
  };
}
