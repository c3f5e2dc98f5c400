// Tracks what a test and its operator create, and removes it afterwards, finalizers or not.
import { isSameResource, nameSelector, resourceName } from "@keelson/api";
import type { Kind, KubeObject, ObjectMeta } from "@keelson/api";
import { CustomResourceDefinition, Event, Namespace, Pod, ReplicaSet, ServiceAccount } from "@keelson/api/kinds";
import type { ApiRequest, Client, WriteReport } from "@keelson/client";
import { ignoring, poll } from "./poll.ts";

const gone = ["NotFound", "NotServed", "NamespaceNotFound", "Conflict"] as const;
const atOnce = { propagationPolicy: "Background", gracePeriodSeconds: 0 } as const;

/** Remembers what a test and its operator create, in order to remove it. */
export class CreatedObjects {
  readonly #kinds = new Map<string, Kind>();
  readonly #objects = new Map<string, { readonly kind: Kind; readonly metadata: ObjectMeta }>();
  /** Writes whose reply was lost. */
  readonly #unanswered: ApiRequest[] = [];
  readonly #since = Math.floor(Date.now() / 1000) * 1000;

  /** The objects that were created, whether or not they still exist. */
  get all(): { readonly kind: Kind; readonly metadata: ObjectMeta }[] {
    return [...this.#objects.values()];
  }

  /** The kinds that a namespace may hold. */
  get namespacedKinds(): Kind[] {
    const byOthers = [Event, ReplicaSet, Pod, ServiceAccount].filter((kind) => !this.#kinds.has(resourceName(kind)));
    return [...this.#kinds.values(), ...byOthers].filter(({ scope }) => scope === "Namespaced");
  }

  /** The namespaces that were created. */
  get namespaces(): string[] {
    return [...this.#objects.values()]
      .filter(({ kind }) => isSameResource(kind, Namespace))
      .map(({ metadata }) => metadata.name);
  }

  /** Takes in a write. */
  record(report: WriteReport): void {
    const { kind, verb, subresource } = report.request;
    if (subresource === undefined || subresource === "status") this.#kinds.set(resourceName(kind), kind);
    if (report.outcome === "unknown" && subresource === undefined && (verb === "create" || verb === "patch")) {
      this.#unanswered.push(report.request);
    }
    if (report.outcome !== "stored" || subresource !== undefined) return;
    if (verb === "create" || this.#isFirstApply(report.object)) this.add(kind, report.object.metadata);
  }

  /** Has an object removed with the rest. */
  add(kind: Kind, metadata: ObjectMeta): void {
    this.#kinds.set(resourceName(kind), kind);
    this.#objects.set(metadata.uid, { kind, metadata });
  }

  /** Whether the test or the operator created this object. */
  has({ uid }: ObjectMeta): boolean {
    return this.#objects.has(uid);
  }

  /** Finds the objects that the operator created without hearing the reply. */
  async recover(client: Client, operator: string): Promise<void> {
    const ours = ({ managedFields = [], creationTimestamp }: ObjectMeta): boolean =>
      Date.parse(creationTimestamp) >= this.#since &&
      managedFields.some(({ manager }) => manager?.split("/")[0] === operator);
    for (const { kind, namespace, name } of this.#unanswered.splice(0)) {
      if (namespace !== undefined && this.namespaces.includes(namespace)) continue;
      const fieldSelector = name ? nameSelector(name) : undefined;
      const found = await ignoring(gone, client.list(kind, { namespace, fieldSelector, metadataOnly: true }));
      for (const { metadata } of found?.items ?? []) if (ours(metadata)) this.add(kind, metadata);
    }
  }

  /** Removes it all, finalizers or not, and resolves once the names are free again. */
  async remove(client: Client): Promise<void> {
    const namespaces = new Set(this.namespaces);
    const objects = [...this.#objects.values()].filter(
      ({ kind, metadata }) => !isSameResource(kind, Namespace) && !namespaces.has(metadata.namespace ?? ""),
    );
    const isCrd = ({ kind }: { kind: Kind }): boolean => isSameResource(kind, CustomResourceDefinition);
    await Promise.all([
      ...[...namespaces].map((name) => removeNamespace(client, name, this.namespacedKinds)),
      ...objects.filter((each) => !isCrd(each)).map(({ kind, metadata }) => removeObject(client, kind, metadata)),
    ]);
    for (const { kind, metadata } of objects.filter(isCrd)) {
      await ignoring(gone, client.delete(kind, metadata, { preconditions: { uid: metadata.uid } }));
      await poll(`the CRD ${metadata.name} is gone`, async () => {
        return (await client.get(kind, metadata, { metadataOnly: true }))?.metadata.uid !== metadata.uid;
      });
    }
    this.#objects.clear();
  }

  /** The reply to an apply does not say whether it created the object, but a new object has had no other writer. */
  #isFirstApply({ apiVersion: _apiVersion, kind, metadata, ...content }: KubeObject): boolean {
    const { managedFields = [], creationTimestamp, labels, annotations, finalizers, ownerReferences } = metadata;
    // An apply of nothing but a name leaves no entry. Nor does a later patch of that object.
    const bare = !(labels ?? annotations ?? finalizers ?? ownerReferences) && Object.keys(content).length === 0;
    const [writer, ...others] = managedFields;
    const onlyApplied = writer ? writer.operation === "Apply" && others.length === 0 : bare || kind === Namespace.kind;
    return onlyApplied && Date.parse(creationTimestamp) >= this.#since;
  }
}

/** Removes this very object, finalizers or not. */
export async function removeObject(client: Client, kind: Kind, metadata: ObjectMeta): Promise<void> {
  const options = { ...atOnce, preconditions: { uid: metadata.uid } };
  if (await ignoring(gone, client.delete(kind, metadata, options))) await removeFinalizers(client, kind, metadata);
}

async function removeFinalizers(client: Client, kind: Kind, metadata: ObjectMeta): Promise<void> {
  await ignoring(gone, client.patch(kind, metadata, { merge: { metadata: { finalizers: null } } }));
}

/**
 * Removes a namespace with its objects of these kinds, and resolves once its name is free.
 *
 * The namespace controller would take over five seconds, and wait for ever for the operator's finalizers. It goes by
 * name, so once it has begun it would also empty a successor; it leaves alone a namespace that lacks its finalizer.
 */
export async function removeNamespace(client: Client, name: string, kinds: readonly Kind[]): Promise<void> {
  const live = await client.get(Namespace, { name });
  if (!live) return;
  if (!live.metadata.deletionTimestamp) {
    const metadata = { ...live.metadata, resourceVersion: undefined, finalizers: [] };
    await client.subresource(Namespace, { name }, "finalize", {
      update: { ...live, metadata, spec: { finalizers: [] } },
    });
    // A terminating namespace takes no new objects, such as a ReplicaSet's next Pod.
    await client.delete(Namespace, { name });
  } else if (live.metadata.finalizers?.length) await removeFinalizers(client, Namespace, live.metadata);
  await Promise.all(kinds.map((kind) => removeAll(client, kind, name)));
  await poll(`namespace ${name} is gone`, async () => {
    await ignoring(gone, client.delete(Namespace, { name }, { preconditions: { uid: live.metadata.uid } }));
    return (await client.get(Namespace, { name }))?.metadata.uid !== live.metadata.uid;
  });
}

async function removeAll(client: Client, kind: Kind, namespace: string): Promise<void> {
  const { items = [] } = (await ignoring(gone, client.list(kind, { namespace, metadataOnly: true }))) ?? {};
  await Promise.all(items.map(({ metadata }) => removeObject(client, kind, metadata)));
}
