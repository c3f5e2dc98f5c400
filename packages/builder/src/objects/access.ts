// The boundary between a reconcile and a cluster. Everything above it is logic: read tracking, guards, ownership and
// status. An implementation only stores objects, and refuses a write with another uid or resourceVersion.
import { compareVersions } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey } from "@keelson/api";
import type { Informer, Reader } from "@keelson/cache";
import { isApiError } from "@keelson/client";
import type { Client, ClientOverrides } from "@keelson/client";
import type { WatchSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import type { DynamicWatches } from "../triggers/dynamic-watches.ts";
import type { Unsubscribe } from "../types/triggers.ts";

/** Reads kinds within their declared scopes and transforms: from memory, or through `live` from the server. */
export type ReconcileReader = Omit<Reader, "release">;

/** The objects in memory of the kind that a controller is for. */
export type PrimaryCache = Pick<Informer, "get" | "covers" | "values">;

/** One `owns`, with its objects in memory. */
export interface ChildCache extends WatchSpec {
  readonly informer: Pick<Informer, "get" | "catchUp">;
  /** The children that name an owner's key, but for those that are `Ownership.isSettled`. In every namespace by default. */
  unsettled(ownerKey: string, namespace?: string): KubeObject[];
}

/** All that a reconcile does to a cluster. */
export interface ObjectAccess extends Pick<Client, "create" | "apply" | "patch" | "delete" | "discover" | "schema"> {
  readonly reader: ReconcileReader;
  /** Absent under `forKeys`. */
  readonly primary: PrimaryCache | undefined;
  readonly owned: readonly ChildCache[];
  /** A key's object. Unlike that in `primary`, it is never older than a write whose reply was lost. */
  getPrimary(key: ObjectKey, live: boolean): Promise<KubeObject | undefined>;
  /** An object as the server has it, whatever the selectors and transforms, with its `managedFields`. */
  getLive(kind: Kind, key: ObjectKey, signal?: AbortSignal): Promise<KubeObject | undefined>;
  /** Likewise, its metadata alone. */
  getMetadata(kind: Kind, key: ObjectKey, signal?: AbortSignal): Promise<KubeObject | undefined>;
  /** Asks the server, in every shard, since a cache's silence is no proof that a child does not exist. */
  listChildren(watch: WatchSpec, owner: ObjectKey, matchLabels: Record<string, string>): Promise<KubeObject[]>;
  /** The kinds that are found at run time. */
  readonly dynamic: Pick<DynamicWatches, "discover"> & {
    acquire(kind: Kind, synced: () => void): { reader: ReconcileReader; unsubscribe: Unsubscribe };
  };
  /** The plain client, for `ctx.client`. */
  client(overrides: ClientOverrides): Client;
  /** The access of one reconcile, where that depends on its key. */
  forReconcile?(state: ReconcileState): ObjectAccess;
}

/** The newest cached state of the reconciled object, which spares most conflicts. */
export function newestOf(primary: PrimaryCache | undefined, object: KubeObject): KubeObject {
  const cached = primary?.get(object.metadata);
  const order = cached && compareVersions(cached.metadata.resourceVersion, object.metadata.resourceVersion);
  return cached?.metadata.uid === object.metadata.uid && order !== undefined && order > 0 ? cached : object;
}

/** For `catch`: takes a kind that is not served for no answer. */
export function ignoreNotServed(error: unknown): undefined {
  if (!isApiError(error, "NotServed")) throw error;
}
