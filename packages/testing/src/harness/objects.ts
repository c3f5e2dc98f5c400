import { AsyncLocalStorage } from "node:async_hooks";
import { formatKey } from "@keelson/api";
import type { InputOf, Kind, KubeObject, MergePatch, ObjectKey, ObjectOf } from "@keelson/api";
import { Event } from "@keelson/api/kinds";
import type { Client, ListOptions, WriteOptions } from "@keelson/client";
import type { Name } from "./types.ts";

/** The harness's short ways to use a client in the test's namespace. */
export class ObjectHelpers {
  readonly client: Client;
  readonly namespace: string;
  readonly #read = new AsyncLocalStorage<KubeObject[]>();

  constructor(client: Client, namespace: string) {
    this.client = client;
    this.namespace = namespace;
  }

  key(name: string): Required<ObjectKey> {
    return { namespace: this.namespace, name };
  }

  create<K extends Kind>(kind: K, object: InputOf<K>): Promise<ObjectOf<K>> {
    const namespace = object.metadata?.namespace ?? this.#defaultNamespace(kind);
    return this.client.create(kind, { ...object, metadata: { ...object.metadata, namespace } });
  }

  async get<K extends Kind>(kind: K, name: Name): Promise<ObjectOf<K>> {
    const object = await this.#find(kind, name);
    if (!object) throw new Error(`${kind.kind} ${formatKey(this.#keyOf(kind, name))} does not exist`);
    return object;
  }

  async exists(kind: Kind, name: Name): Promise<boolean> {
    return (await this.#find(kind, name)) !== undefined;
  }

  async list<K extends Kind>(kind: K, options?: ListOptions): Promise<ObjectOf<K>[]> {
    const { items } = await this.client.list(kind, { namespace: this.#defaultNamespace(kind), ...options });
    this.#read.getStore()?.push(...items);
    return items;
  }

  patch<K extends Kind>(
    kind: K,
    name: Name,
    merge: MergePatch<InputOf<K>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<K>> {
    return this.client.patch(kind, this.#keyOf(kind, name), { merge }, options);
  }

  async delete(kind: Kind, name: Name): Promise<void> {
    await this.client.delete(kind, this.#keyOf(kind, name), { propagationPolicy: "Background" });
  }

  async events(regarding?: KubeObject): Promise<Event[]> {
    const { namespace = "default", uid } = regarding?.metadata ?? {};
    const events = await this.list(Event, regarding && { namespace, fieldSelector: `regarding.uid=${uid}` });
    const time = (event: Event): string => event.eventTime ?? event.metadata.creationTimestamp;
    return events.toSorted((a, b) => time(a).localeCompare(time(b)));
  }

  /** Calls `work`, and adds to `read` the objects that it reads here. */
  protected recording<T>(read: KubeObject[], work: () => T): T {
    return this.#read.run(read, work);
  }

  async #find<K extends Kind>(kind: K, name: Name): Promise<ObjectOf<K> | undefined> {
    const object = await this.client.get(kind, this.#keyOf(kind, name));
    if (object) this.#read.getStore()?.push(object);
    return object;
  }

  #defaultNamespace({ scope }: Kind): string | undefined {
    return scope === "Namespaced" ? this.namespace : undefined;
  }

  #keyOf(kind: Kind, name: Name): ObjectKey {
    const key: ObjectKey = typeof name === "string" ? { name } : name;
    return { namespace: key.namespace ?? this.#defaultNamespace(kind), name: key.name };
  }
}
