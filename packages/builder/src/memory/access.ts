// The `ObjectAccess` of a reconcile that runs over objects in memory, under the controller's declarations.
import { matchesSelector, rulesOf, ThrottledLog } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, Verb } from "@keelson/api";
import { memoryReader } from "@keelson/cache";
import type { Client } from "@keelson/client";
import { AccessGuard } from "@keelson/manager";
import type { ObjectAccess } from "../objects/access.ts";
import type { Ownership } from "../ownership/ownership.ts";
import { declarationsOf } from "../spec/rbac.ts";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileEnv } from "../types/env.ts";
import { encodeKey } from "../types/keys.ts";

/** Holds objects, and refuses a write with another uid or resourceVersion. */
export interface ObjectStore extends Pick<ObjectAccess, "create" | "apply" | "patch" | "delete" | "schema"> {
  all(kind: Kind): readonly KubeObject[];
  find(kind: Kind, key: ObjectKey): KubeObject | undefined;
}

/** A reconcile used something that needs an API server. */
export class HarnessOnlyError extends Error {
  constructor(what: string) {
    super(`${what} needs an API server, which callReconcile does not have. Test this with startOperator.`);
  }
}

/** What a memory access is made of. */
export interface MemoryAccessOptions {
  readonly spec: ControllerSpec;
  readonly env: ReconcileEnv;
  readonly ownership: Ownership;
  readonly store: ObjectStore;
  /** Throws, at a use of something that needs an API server. */
  refuse(this: void, what: string): never;
}

export async function memoryAccess({
  spec,
  env,
  ownership,
  store,
  refuse,
}: MemoryAccessOptions): Promise<ObjectAccess> {
  const { operator } = env;
  const declared = declarationsOf(spec);
  const guard = new AccessGuard(spec.name, rulesOf(declared, operator), operator);
  const allow = (verb: Verb, kind: Kind, key: Partial<ObjectKey> = {}, subresource?: string): void =>
    guard.request({ verb, kind, namespace: key.namespace, name: key.name, subresource });
  const log = new ThrottledLog(env.log, env.clock);
  const reader = memoryReader(declared.reads ?? [], operator, (kind) => store.all(kind), log);
  const reads = spec.watches.flatMap(({ role, read }) => (role === "for" ? [read] : []));
  const primaryReader = memoryReader(reads, operator, (kind) => store.all(kind), log);
  const primaries = spec.primary ? await primaryReader.list(spec.primary) : [];
  const getPrimary = (key: ObjectKey): KubeObject | undefined =>
    primaries.find(({ metadata }) => encodeKey(metadata) === encodeKey(key));
  const getLive = async (kind: Kind, key: ObjectKey): Promise<KubeObject | undefined> => store.find(kind, key);
  const discover = (): never => refuse("ctx.discover");
  return {
    reader,
    primary: spec.primary && { get: getPrimary, covers: () => true, values: () => primaries },
    owned: spec.watches
      .filter(({ role }) => role === "owns")
      .map((watch) => ({
        ...watch,
        informer: { get: (key) => store.find(watch.read.kind, key), catchUp: async () => {} },
        unsettled: (key) =>
          store.all(watch.read.kind).filter((each) => !ownership.isSettled(each) && ownership.ownerKeyOf(each) === key),
      })),
    getPrimary: async (key) => getPrimary(key) && primaryReader.get(spec.primary!, key),
    getLive,
    getMetadata: getLive,
    listChildren: async ({ read }, _owner, matchLabels) =>
      store.all(read.kind).filter(({ metadata }) => matchesSelector({ matchLabels }, metadata.labels)),
    async create(kind, object, options) {
      allow("create", kind, object.metadata);
      return store.create(kind, object, options);
    },
    async apply(kind, object, options) {
      allow("patch", kind, object.metadata, options?.subresource);
      return store.apply(kind, object, options);
    },
    async patch(kind, key, patch, options) {
      allow("patch", kind, key, options?.subresource);
      return store.patch(kind, key, patch, options);
    },
    async delete(kind, key, options) {
      allow("delete", kind, key);
      return store.delete(kind, key, options);
    },
    schema: (...args) => store.schema(...args),
    discover,
    dynamic: { discover, acquire: (kind) => refuse(`Reading ${kind.kind}, which is not declared with .reads(),`) },
    client: (): Client => refuse("ctx.client"),
  };
}
