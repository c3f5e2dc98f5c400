// The objects of one `callReconcile`. It stores what it is given, and keeps only the books that a reconcile relies on:
// uids, versions, generations, finalizers, and a CRD's defaults. It validates nothing, and has no controllers.
import { randomBytes, randomUUID } from "node:crypto";
import { deepEqual, deepFreeze, formatKey, resourceName, timestamp } from "@keelson/api";
import type { Clock, Fields, Kind, KubeInput, KubeObject, ObjectKey, Verb } from "@keelson/api";
import type { CustomResourceDefinition } from "@keelson/api/kinds";
import { asStored, HarnessOnlyError, mergePatch, normalize } from "@keelson/builder/testing";
import type { ObjectStore } from "@keelson/builder/testing";
import { ApiError } from "@keelson/client";
import type { DeleteOptions, Patch, ServedSchema, WriteOptions } from "@keelson/client";
import { crdOf } from "@keelson/manifests";
import type { Write } from "../harness/types.ts";
import { withJsonPatch, withMergePatch } from "../util/patches.ts";

type Stored = KubeObject & Fields;

interface Entry {
  readonly kind: Kind;
  readonly object: Stored;
  /** What each field manager last applied. */
  readonly applied?: Readonly<Record<string, Fields>> | undefined;
}

/** Objects in memory, with a record of the writes that changed them. */
export class MemoryStore implements ObjectStore {
  readonly writes: Write[] = [];
  /** Set once an object was asked for in another version than it has. */
  refusal: HarnessOnlyError | undefined;
  readonly #entries: Map<string, Entry>;
  readonly #schemas: Map<Kind, ServedSchema | undefined>;
  readonly #clock: Clock;
  /** It starts above the version with which an apply says that it only creates. */
  #version: number;

  /** Starts with the objects of `earlier`, which stays as it is. */
  constructor(clock: Clock, earlier?: MemoryStore) {
    this.#clock = clock;
    this.#entries = new Map(earlier ? earlier.#entries : []);
    this.#schemas = earlier ? earlier.#schemas : new Map();
    this.#version = earlier ? earlier.#version : 1;
  }

  all(kind: Kind): KubeObject[] {
    const entries = [...this.#entries].filter(([, each]) => resourceName(each.kind) === resourceName(kind));
    return entries.toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => this.#inVersion(kind, each));
  }

  find(kind: Kind, key: ObjectKey): Stored | undefined {
    const entry = this.#entries.get(idOf(kind, key));
    return entry && this.#inVersion(kind, entry);
  }

  /** Creates an object as a test gives it, status and all, or merges that into the one of its name. */
  put(kind: Kind, key: ObjectKey, given: object): void {
    const before = this.find(kind, key);
    const fields = asJson(kind, given);
    const merged = before ? withMergePatch(before, fields) : fields;
    this.#store(kind, key, merged, before);
  }

  async create(kind: Kind, object: KubeInput): Promise<Stored> {
    const { namespace, name, generateName } = object.metadata ?? {};
    if (!name && !generateName) throw refusal("Invalid", 422, `A ${kind.kind} needs a name or a generateName`);
    const key = { namespace, name: name ?? generateName!.slice(0, 58) + randomBytes(3).toString("hex").slice(1) };
    if (this.find(kind, key)) throw refusal("AlreadyExists", 409, `${resourceName(kind)} "${name}" already exists`);
    return this.#write("create", kind, key, asJson(kind, object));
  }

  /** Removes what this manager no longer names, and merges the rest. A list is replaced whole. */
  async apply(kind: Kind, object: KubeInput, { fieldManager = "" }: WriteOptions = {}): Promise<Stored> {
    const key = object.metadata as ObjectKey;
    const before = this.find(kind, key);
    if (before) checkPreconditions(kind, before, object.metadata);
    const named = asJson(kind, { ...object, metadata: { ...key, uid: undefined, resourceVersion: undefined } });
    const applied = this.#entries.get(idOf(kind, key))?.applied;
    const changes = mergePatch(applied?.[fieldManager] ?? {}, named) ?? {};
    const stored = this.#write("patch", kind, key, withMergePatch(withMergePatch(before, changes), named));
    const entry = this.#entries.get(idOf(kind, key));
    if (entry) this.#entries.set(idOf(kind, key), { ...entry, applied: { ...applied, [fieldManager]: named } });
    return stored;
  }

  async patch(kind: Kind, key: ObjectKey, patch: Patch<KubeInput>, options: WriteOptions = {}): Promise<Stored> {
    const before = this.find(kind, key);
    if (!before) throw refusal("NotFound", 404, `${resourceName(kind)} "${key.name}" not found`);
    const sent = JSON.parse(JSON.stringify(patch)) as { merge: Fields } | { json: { op: string; path: string }[] };
    const patched = "json" in sent ? withJsonPatch(before, sent.json) : withMergePatch(before, sent.merge);
    checkPreconditions(kind, before, (patched as Stored).metadata);
    return this.#write("patch", kind, key, asJson(kind, patched), options.subresource);
  }

  async delete(kind: Kind, key: ObjectKey, { preconditions }: DeleteOptions = {}): Promise<Stored | undefined> {
    const before = this.find(kind, key);
    if (!before) return undefined;
    checkPreconditions(kind, before, preconditions);
    const metadata = { deletionTimestamp: timestamp(this.#clock.now()), ...before.metadata };
    this.#store(kind, key, { ...before, metadata }, before);
    const object = this.find(kind, key);
    this.writes.push({ verb: "delete", kind: kind.kind, namespace: before.metadata.namespace, name: key.name, object });
    return object;
  }

  async schema(kind: Kind): Promise<ServedSchema | undefined> {
    return this.#schemaOf(kind);
  }

  #write(verb: Verb, kind: Kind, key: ObjectKey, fields: Fields, subresource?: string): Stored {
    const before = this.find(kind, key);
    const apart = kind.status?.subresource;
    const parts = subresource ? { ...before, status: fields.status } : { ...fields, status: before?.status };
    const object = this.#store(kind, key, apart ? parts : fields, before);
    const { namespace, name } = object.metadata;
    if (object !== before) this.writes.push({ verb, kind: kind.kind, namespace, name, subresource, object });
    return object;
  }

  /** Gives `before` itself if nothing changes. An object that is being deleted goes with its last finalizer. */
  #store(kind: Kind, { namespace, name }: ObjectKey, fields: Fields, before: Stored | undefined): Stored {
    const given = fields.metadata as Partial<Stored["metadata"]> | undefined;
    const metadata = {
      uid: randomUUID(),
      creationTimestamp: timestamp(this.#clock.now()),
      generation: "spec" in fields || !kind.builtIn ? 1 : undefined,
      ...given,
      namespace: kind.scope === "Cluster" ? undefined : namespace,
      name,
      finalizers: given?.finalizers?.length ? given.finalizers : undefined,
      resourceVersion: before?.metadata.resourceVersion,
    };
    const whole = { ...fields, apiVersion: kind.apiVersion, kind: kind.kind };
    const content = this.#withDefaults(kind, JSON.parse(JSON.stringify(whole)) as Fields);
    const object = JSON.parse(JSON.stringify({ ...content, metadata })) as Fields & { metadata: typeof metadata };
    if (before && deepEqual(before, object)) return before;

    object.metadata.resourceVersion = String(++this.#version);
    const intent = ({ metadata: { deletionTimestamp }, status, ...rest }: Fields & { metadata: Fields }): unknown[] => [
      rest,
      deletionTimestamp,
      !kind.status?.subresource && status,
    ];
    const { generation } = before?.metadata ?? {};
    if (generation && !deepEqual(intent({ ...before, metadata: { ...before!.metadata } }), intent(object)))
      object.metadata.generation = generation + 1;
    const [id, stored] = [idOf(kind, { namespace, name }), deepFreeze(object) as Stored];
    if (metadata.deletionTimestamp && !metadata.finalizers) this.#entries.delete(id);
    else this.#entries.set(id, { kind, object: stored, applied: this.#entries.get(id)?.applied });
    return stored;
  }

  /** A default may have fields with defaults of their own. */
  #withDefaults(kind: Kind, fields: Fields): Fields {
    const filled = JSON.parse(
      JSON.stringify(asStored(this.#schemaOf(kind)?.schema, fields, undefined, true)),
    ) as Fields;
    return deepEqual(filled, fields) ? filled : this.#withDefaults(kind, filled);
  }

  #schemaOf(kind: Kind): ServedSchema | undefined {
    if (!this.#schemas.has(kind)) {
      const crd = kind.definition && (crdOf(kind) as unknown as CustomResourceDefinition);
      const version = crd?.spec.versions.find(({ name }) => name === kind.version);
      const schema = version?.schema?.openAPIV3Schema;
      this.#schemas.set(kind, schema && { schema, statusSubresource: version.subresources?.status !== undefined });
    }
    return this.#schemas.get(kind);
  }

  #inVersion(kind: Kind, { object }: Entry): Stored {
    if (object.apiVersion === kind.apiVersion) return object;
    throw (this.refusal ??= new HarnessOnlyError(
      `Converting ${kind.kind} from ${object.apiVersion} to ${kind.version}`,
    ));
  }
}

function idOf(kind: Kind, key: ObjectKey): string {
  return `${resourceName(kind)} ${kind.scope === "Cluster" ? key.name : formatKey(key)}`;
}

/** An object as it would arrive, with a Secret's `stringData` in its `data`. */
function asJson(kind: Kind, object: object): Fields {
  const fields = JSON.parse(JSON.stringify(object)) as Fields;
  return "stringData" in fields ? normalize(kind, fields) : fields;
}

function checkPreconditions(
  kind: Kind,
  { metadata }: KubeObject,
  { uid = metadata.uid, resourceVersion = metadata.resourceVersion }: DeleteOptions["preconditions"] = {},
): void {
  if (uid === metadata.uid && resourceVersion === metadata.resourceVersion) return;
  throw refusal("Conflict", 409, `${resourceName(kind)} "${metadata.name}" has been modified`);
}

function refusal(reason: string, code: number, message: string): ApiError {
  return new ApiError(message, { reason, status: { code, reason, message } });
}
