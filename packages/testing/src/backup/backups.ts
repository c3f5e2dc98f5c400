// Backup and restore of one test's data. What is left out or reordered to match Velero is in velero.ts.
import { formatKey, isSameResource, resourceName } from "@keelson/api";
import type { Kind, KubeObject, ObjectMeta } from "@keelson/api";
import { CoreEvent, CustomResourceDefinition, Event, Lease, Namespace, Pod, ReplicaSet } from "@keelson/api/kinds";
import type { Client } from "@keelson/client";
import type { Installation } from "../install/installation.ts";
import { removeNamespace, removeObject } from "../cluster/created-objects.ts";
import type { CreatedObjects } from "../cluster/created-objects.ts";
import { onceAdmitted } from "../cluster/namespaces.ts";
import { ignoring, poll } from "../cluster/poll.ts";
import { inRestoreOrder, withoutIdentity } from "./velero.ts";

/** An object of a backup. */
export interface BackupItem {
  readonly kind: Kind;
  readonly object: KubeObject;
}

/** Callbacks during a restore. */
export interface RestoreHooks {
  /** Called with each object that was made. One whose name is taken is left as it is. */
  restored?(item: BackupItem, made: KubeObject): Promise<void>;
  /** Called after each run of objects of one kind. */
  pause?(): Promise<void>;
}

const leftOut = [CustomResourceDefinition, Event, CoreEvent, Lease];
const fieldManager = "velero-server";

/** Reads, removes and restores a test's data: what it and its operator have created since the installation. */
export class Backups {
  readonly #client: Client;
  readonly #created: CreatedObjects;
  readonly #installation: Installation;
  readonly #installed: ReadonlySet<string>;

  /** What has been created so far counts as the cluster, not as data. */
  constructor(client: Client, created: CreatedObjects, installation: Installation) {
    this.#client = client;
    this.#created = created;
    this.#installation = installation;
    this.#installed = new Set(created.all.map(({ metadata }) => metadata.uid));
  }

  /** Whether an object is data. */
  covers(kind: Kind, metadata: ObjectMeta): boolean {
    if (leftOut.some((each) => isSameResource(kind, each)) || this.#installed.has(metadata.uid)) return false;
    return this.#created.has(metadata) && !this.#installation.needs(kind, metadata);
  }

  /** The data as it is stored, with the ReplicaSets and Pods that it owns, in the order of a restore. */
  async read(): Promise<BackupItem[]> {
    const places = new Map<string, { kind: Kind; namespace: string | undefined }>();
    for (const { kind: written, metadata } of this.#created.all) {
      if (!metadata.uid || !this.covers(written, metadata)) continue;
      const { namespace } = metadata;
      for (const kind of [this.#installation.storageVersion(written), ...(namespace ? [ReplicaSet, Pod] : [])]) {
        places.set(`${resourceName(kind)} ${namespace}`, { kind, namespace });
      }
    }
    const lists = [...places.values()].map(async ({ kind, namespace }) => {
      const list = await ignoring(["NotServed"], this.#client.list(kind, { namespace }));
      return list?.items.map((object): BackupItem => ({ kind, object })) ?? [];
    });
    const all = (await Promise.all(lists)).flat();
    const data = all.filter(({ kind, object }) => this.covers(kind, object.metadata));
    return this.#sorted(withDependents(data, all));
  }

  /** Finds the kinds of some objects, and puts them in the order of a restore. */
  async itemsOf(objects: readonly KubeObject[]): Promise<BackupItem[]> {
    const items: BackupItem[] = [];
    for (const [at, object] of objects.entries()) {
      if (!object?.apiVersion || !object.kind || !object.metadata?.name) {
        throw new TypeError(`Object ${at + 1} of the backup needs an apiVersion, a kind and a name`);
      }
      const kind = await this.#client.discover({ apiVersion: object.apiVersion, kind: object.kind });
      if (!kind) {
        throw new Error(
          `Cannot restore ${titleOf(object)}: the cluster does not serve it in ${object.apiVersion}. Install its CRD first.`,
        );
      }
      items.push({ kind, object });
    }
    return this.#sorted(items);
  }

  /** Removes the data, finalizers or not. The operator and its webhooks must be off. */
  async empty(): Promise<void> {
    const client = this.#client;
    const items = await this.read();
    const contents = items.filter(({ kind }) => !isSameResource(kind, Namespace));
    // A controller would replace what goes before its owner.
    for (const turn of [
      (kind: Kind) => !isWorkload(kind),
      (kind: Kind) => isSameResource(kind, ReplicaSet),
      isWorkload,
    ]) {
      const removable = contents.filter(({ kind }) => turn(kind));
      await Promise.all(removable.map(({ kind, object }) => removeObject(client, kind, object.metadata)));
    }
    const namespaces = items
      .filter(({ kind }) => isSameResource(kind, Namespace))
      .map(({ object }) => object.metadata.name);
    await Promise.all(namespaces.map((name) => removeNamespace(client, name, this.#created.namespacedKinds)));
    await poll("the cluster is empty", async () => {
      const left = await this.read();
      await Promise.all(left.map(({ kind, object }) => removeObject(client, kind, object.metadata)));
      return left.length === 0;
    });
  }

  /** Creates these objects in turn. One that is refused, perhaps for want of a later one, is tried again after the rest. */
  async restore(items: readonly BackupItem[], hooks: RestoreHooks = {}): Promise<void> {
    const refused = new Map<BackupItem, Error>();
    for (const [at, item] of items.entries()) {
      const made = await this.#create(item).catch((error: Error) => void refused.set(item, error));
      if (made) await hooks.restored?.(item, made);
      if (resourceName(item.kind) !== resourceName(items[at + 1]?.kind ?? item.kind)) await hooks.pause?.();
    }
    if (refused.size === 0) return;
    if (refused.size < items.length) return this.restore([...refused.keys()], hooks);
    const [{ object }, cause] = [...refused][0]!;
    throw new Error(`Cannot restore ${titleOf(object)}: ${cause.message}`, { cause });
  }

  async #create({ kind, object }: BackupItem): Promise<KubeObject | undefined> {
    const client = this.#client.with({ fieldManager });
    // Admission would see a create before the server finds the name taken.
    if (await client.get(kind, object.metadata, { metadataOnly: true })) return undefined;
    const create = (): Promise<KubeObject> => client.create(kind, withoutIdentity(object));
    const made = await ignoring(["AlreadyExists"], onceAdmitted(client, create));
    if (!made) return undefined;
    this.#created.add(kind, made.metadata);
    const { managedFields } = object.metadata;
    if (!managedFields?.length) return made;
    // A create makes its sender the manager of every field.
    const merge = { metadata: { managedFields } } as object;
    return (await ignoring(["NotFound"], client.patch(kind, made.metadata, { merge }))) ?? made;
  }

  #sorted(items: readonly BackupItem[]): BackupItem[] {
    const compare = inRestoreOrder((kind) => this.#installation.defines(kind) || !isBuiltIn(kind));
    return items.toSorted((a, b) => compare(a.kind, b.kind));
  }
}

/** Some of `all`, with whatever else in it they own, at any depth. */
export function withDependents(some: readonly BackupItem[], all: readonly BackupItem[]): BackupItem[] {
  const found = new Set(some);
  for (const { object: owner } of found) {
    const owned = ({ object }: BackupItem): unknown =>
      object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid);
    for (const item of all.filter(owned)) found.add(item);
  }
  return all.filter((item) => found.has(item));
}

/** Such as `Secret team-a/password`. */
export function titleOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${formatKey(metadata)}`;
}

function isWorkload(kind: Kind): boolean {
  return isSameResource(kind, ReplicaSet) || isSameResource(kind, Pod);
}

function isBuiltIn({ group }: Kind): boolean {
  return !group.includes(".") || group.endsWith(".k8s.io");
}
