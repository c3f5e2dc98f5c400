import {
  parseDuration,
  type DynamicKind,
  type Kind,
  type KubeInput,
  type KubeObject,
  type ObjectKey,
  type Verb,
} from "@keelson/api";
import type { Discovery } from "./discovery.ts";
import { Download } from "../transport/download.ts";
import { describeRequest, isApiError, unreadable } from "../errors/errors.ts";
import { impersonationHeaders } from "../transport/headers.ts";
import { encode, tryParse } from "../codec/json/encode.ts";
import { acceptMetadata, asObject } from "./objects.ts";
import { fetchSchema } from "./openapi.ts";
import { leanPagesOf, pagesOf } from "./pager.ts";
import { collectionPath, objectPath, segment, selectedName, selectionPath, withQuery, type Query } from "./paths.ts";
import type { Message, Reply, Sender, Transport } from "../transport/transport.ts";
import type * as T from "../types.ts";
import { Watch } from "./watch.ts";
import { deleteContent, outcomeOf, patchContent, subresourceBody, typed, type Content } from "./writes.ts";

/** These pass a request on to something that knows nothing of dry runs. */
const passThrough = new Set(["proxy", "exec", "attach", "portforward"]);

/** What all clients of one connection share. */
export interface Shared {
  readonly transport: Transport;
  readonly discovery: Discovery;
  readonly gzip: boolean;
  readonly listeners: Set<(report: T.WriteReport) => void>;
  readonly onListenerError: (error: unknown) => void;
}

/** What sets one client apart. */
export interface View extends Sender {
  readonly dryRun: boolean;
  readonly fieldManager: string;
  readonly counter?: CallCounter | undefined;
}

/** Above 0 while a call has not returned. A watch counts until it is open, and `pages` while it makes a request. */
export interface CallCounter {
  inFlight: number;
}

type Overrides = T.ClientOverrides & { readonly counter?: CallCounter };

/** A client like this one whose calls, and those of the clients derived from it, are counted. */
export function countCalls(client: T.Client, counter: CallCounter): T.Client {
  const overrides: Overrides = { counter };
  return client.with(overrides);
}

/** The verbs. The `Client` interface gives them their types. */
export class ApiClient implements T.Client {
  readonly #shared: Shared;
  readonly #view: View;

  constructor(shared: Shared, view: View) {
    this.#shared = shared;
    this.#view = view;
  }

  async get(kind: Kind, key: ObjectKey, options?: T.GetOptions): Promise<KubeObject | undefined> {
    const request = this.#request("get", kind, key);
    const accept = options?.metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined;
    try {
      const reply = await this.#send({ request, method: "GET", path: objectPath(request), accept }, options);
      return objectOf(tryParse(reply.body.text()), request, options?.metadataOnly);
    } catch (error) {
      return absent(error);
    }
  }

  list(kind: Kind, options: T.ListOptions = {}): Promise<T.ObjectList<KubeObject>> {
    return this.#counted(this.#list(kind, options));
  }

  async #list(kind: Kind, options: T.ListOptions): Promise<T.ObjectList<KubeObject>> {
    const { clock } = this.#shared.transport.settings;
    const deadline = options.timeout === undefined ? undefined : clock.monotonic() + parseDuration(options.timeout);
    const timeout = (): number | undefined => deadline && Math.max(0, deadline - clock.monotonic());
    for (let unlimited = false; ; unlimited = true) {
      const list = { items: [] as KubeObject[], resourceVersion: "" };
      try {
        for await (const page of this.#pages(kind, options, timeout, unlimited)) {
          for (const item of page.items) list.items.push(item);
          list.resourceVersion = page.resourceVersion;
        }
        return list;
      } catch (error) {
        if (unlimited || !isApiError(error, "Expired")) throw error;
      }
    }
  }

  pages(kind: Kind, options: T.ListOptions = {}): AsyncIterable<T.ObjectList<KubeObject>> {
    return { [Symbol.asyncIterator]: () => this.#pages(kind, options, () => options.timeout, false) };
  }

  async watch(kind: Kind, options: T.WatchOptions): Promise<AsyncIterable<T.WatchEvent<KubeObject>>> {
    const { resourceVersion, metadataOnly = false } = options;
    const request = this.#selection("watch", kind, options);
    const path = withQuery(selectionPath(request, options), {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
    });
    const accept = metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined;
    const stream = new Watch(this.#shared.transport, request, metadataOnly, options.abridged);
    await this.#send({ request, method: "GET", path, accept, stream }, options);
    return stream;
  }

  async create(kind: Kind, object: KubeInput, options?: T.WriteOptions): Promise<KubeObject> {
    const request = this.#request("create", kind, object.metadata, options);
    if (request.subresource) throw new TypeError(`Cannot ${describeRequest(request)}: use update, patch or apply`);
    if (request.name) segment(request.name, "name", `create ${kind.kind}`);
    const content: Content = { method: "POST", body: encode(typed(object, request), request) };
    return objectOf(await this.#put(request, collectionPath(request), content, options), request);
  }

  async update(kind: Kind, object: KubeInput, options?: T.WriteOptions): Promise<KubeObject> {
    const request = this.#request("update", kind, object.metadata, options);
    const path = objectPath(request);
    if (!object.metadata?.resourceVersion) {
      const problem = "without metadata.resourceVersion it could overwrite others' changes. Get it first, or patch it";
      throw new TypeError(`Cannot ${describeRequest(request)}: ${problem}`);
    }
    const content: Content = { method: "PUT", body: encode(typed(object, request), request) };
    return objectOf(await this.#put(request, path, content, options), request);
  }

  async patch(kind: Kind, key: ObjectKey, patch: T.Patch<unknown>, options?: T.WriteOptions): Promise<KubeObject> {
    const request = this.#request("patch", kind, key, options);
    return objectOf(await this.#put(request, objectPath(request), patchContent(patch, request), options), request);
  }

  async apply(kind: Kind, object: KubeInput, options?: T.WriteOptions & { force?: boolean }): Promise<KubeObject> {
    const request = this.#request("patch", kind, object.metadata, options);
    const path = objectPath(request) + (options?.force === false ? "" : "?force=true");
    const body = encode(typed(object, request), request, true);
    const content: Content = { method: "PATCH", contentType: "application/apply-patch+yaml", body };
    return objectOf(await this.#put(request, path, content, options), request);
  }

  async delete(kind: Kind, key: ObjectKey, options?: T.DeleteOptions): Promise<KubeObject | undefined> {
    const request = this.#request("delete", kind, key, { dryRun: options?.dryRun });
    try {
      const reply = await this.#write(request, objectPath(request), deleteContent(options, request), options);
      const report = outcomeOf(request, reply);
      if (report?.outcome === "unknown") throw unreadable(request, "the reply is neither the object nor a Status");
      return report?.outcome === "stored" ? report.object : undefined;
    } catch (error) {
      return absent(error);
    }
  }

  async deleteAll(kind: Kind, options: T.CollectionOptions & T.DeleteOptions): Promise<void> {
    if (kind.scope === "Cluster" && options.namespace !== undefined) {
      throw new TypeError(`Cannot delete every ${kind.kind} in a namespace: the kind is cluster-scoped`);
    }
    const request = this.#request(
      "deletecollection",
      kind,
      { namespace: options.namespace },
      { dryRun: options.dryRun },
    );
    await this.#write(request, selectionPath(request, options), deleteContent(options, request), options);
  }

  async subresource<R>(kind: Kind, key: ObjectKey, name: string, options: T.SubresourceOptions = {}): Promise<R> {
    const verbs = (["create", "update", "patch"] as const).filter((verb) => options[verb] !== undefined);
    const [verb = "get"] = verbs;
    const request = this.#request(verb, kind, key, { dryRun: options.dryRun, subresource: name ?? "" });
    const path = withQuery(objectPath(request), options.query ?? {});
    if (verbs.length > 1)
      throw new TypeError(`Cannot ${describeRequest(request)}: give only one of ${verbs.join(", ")}`);
    if (request.dryRun && passThrough.has(name)) throw new TypeError(`Cannot ${describeRequest(request)} as a dry run`);
    if (verb === "get") {
      const reply = await this.#send({ request, method: "GET", path, accept: "application/json, */*" }, options);
      const text = reply.body.text();
      if (!reply.headers["content-type"]?.includes("application/json")) return text as R;
      const value = tryParse(text);
      if (value === undefined) throw unreadable(request, "the reply is not JSON");
      return value as R;
    }
    const content: Content =
      verb === "patch"
        ? patchContent(options.patch!, request)
        : { method: verb === "create" ? "POST" : "PUT", body: subresourceBody(options[verb]!, request) };
    return (await this.#put(request, path, content, options)) as R;
  }

  discover(query: Parameters<T.Client["discover"]>[0], options?: T.CallOptions): Promise<DynamicKind | undefined> {
    return this.#shared.discovery.find(query, (path) =>
      this.#send({ request: undefined, method: "GET", path }, options),
    );
  }

  schema(kind: Kind, options?: Parameters<T.Client["schema"]>[1]): Promise<T.ServedSchema | undefined> {
    const { clock } = this.#shared.transport.settings;
    return this.#counted(fetchSchema(kind, options?.known, clock, (message) => this.#send(message, options)));
  }

  with({ dryRun, fieldManager, impersonate, signal, beforeSend, urgent, counter }: Overrides): T.Client {
    const view = this.#view;
    return new ApiClient(this.#shared, {
      dryRun: view.dryRun || dryRun === true,
      fieldManager: fieldManager ?? view.fieldManager,
      impersonation: impersonate ? impersonationHeaders(impersonate) : view.impersonation,
      signals: signal ? [...view.signals, signal] : view.signals,
      fences: beforeSend ? [...view.fences, beforeSend] : view.fences,
      urgent: urgent ?? view.urgent,
      counter: counter ?? view.counter,
    });
  }

  onWrite(listener: (report: T.WriteReport) => void): () => void {
    // Wrapped, so that one function can be added twice and removed once.
    const entry = (report: T.WriteReport): void => listener(report);
    this.#shared.listeners.add(entry);
    return () => void this.#shared.listeners.delete(entry);
  }

  #request(
    verb: Verb,
    kind: Kind,
    key: Partial<ObjectKey> | undefined,
    options?: { dryRun?: boolean | undefined; subresource?: string },
  ): T.ApiRequest {
    const reads = verb === "get" || verb === "list" || verb === "watch";
    return {
      verb,
      kind,
      namespace: kind.scope === "Cluster" ? undefined : key?.namespace,
      name: key?.name,
      subresource: options?.subresource,
      dryRun: !reads && (this.#view.dryRun || options?.dryRun === true),
    };
  }

  #selection(verb: Verb, kind: Kind, { namespace, fieldSelector }: T.CollectionOptions): T.ApiRequest {
    return this.#request(verb, kind, { namespace, name: selectedName(fieldSelector) });
  }

  async *#pages(
    kind: Kind,
    options: T.ListOptions,
    timeout: () => T.CallOptions["timeout"],
    unlimited: boolean,
  ): AsyncGenerator<T.ObjectList<KubeObject>, void> {
    const { pageSize, metadataOnly, signal } = options;
    const request = this.#selection("list", kind, options);
    const path = selectionPath(request, options);
    const accept = metadataOnly ? acceptMetadata("PartialObjectMetadataList") : undefined;
    const client = signal ? (this.with({ signal }) as ApiClient) : this;
    const { transport, gzip } = this.#shared;
    const send = (query: Query, stop: AbortSignal, stream?: Download): Promise<Reply> => {
      const message: Message = { request, method: "GET", path: withQuery(path, query), accept, gzip, stream };
      return client.#send(message, { signal: stop, timeout: timeout() });
    };
    const paging = { request, pageSize, metadataOnly, unlimited, abridged: options.abridged };
    if (!options.lean) return yield* pagesOf(paging, send);
    yield* leanPagesOf(paging, async (query, stop) => {
      const download = new Download(transport, request);
      await send(query, stop, download);
      return download.chunks();
    });
  }

  async #send(message: Message, options: T.CallOptions | undefined): Promise<Reply> {
    try {
      return await this.#counted(this.#shared.transport.send(message, this.#view, options));
    } catch (error) {
      const { request } = message;
      if (request && isApiError(error, "NotServed")) this.#shared.discovery.forget(request.kind.apiVersion);
      throw error;
    }
  }

  #counted<R>(call: Promise<R>): Promise<R> {
    const { counter } = this.#view;
    if (!counter) return call;
    counter.inFlight++;
    return call.finally(() => counter.inFlight--);
  }

  /** A create, update or patch. */
  #put(request: T.ApiRequest, path: string, content: Content, options: T.WriteOptions | undefined): Promise<unknown> {
    const query = {
      fieldManager: options?.fieldManager ?? this.#view.fieldManager,
      fieldValidation: options?.fieldValidation,
      dryRun: request.dryRun ? "All" : undefined,
    };
    return this.#write(request, withQuery(path, query), content, options);
  }

  /** Sends a write, tells the listeners what came of it, and gives the parsed reply. */
  async #write(request: T.ApiRequest, path: string, content: Content, options?: T.CallOptions): Promise<unknown> {
    const { method, contentType, body } = content;
    const message: Message = { request, path, method, contentType, body, inDoubt: false };
    let reply: Reply;
    try {
      reply = await this.#send(message, options);
    } catch (error) {
      if (message.inDoubt) this.#report({ request, outcome: "unknown" });
      throw error;
    }
    // A collection's reply lists all that was deleted, and nobody needs it.
    const value = request.verb === "deletecollection" ? undefined : tryParse(reply.body.text());
    this.#report(outcomeOf(request, value));
    return value;
  }

  #report(report: T.WriteReport | undefined): void {
    if (!report || report.request.dryRun) return;
    for (const listener of this.#shared.listeners) {
      try {
        listener(report);
      } catch (error) {
        this.#shared.onListenerError(error);
      }
    }
  }
}

function objectOf(value: unknown, request: T.ApiRequest, metadataOnly?: boolean): KubeObject {
  const object = asObject(value, request.kind, metadataOnly);
  if (!object) throw unreadable(request, "the reply is not an object in JSON");
  return object;
}

function absent(error: unknown): undefined {
  if (isApiError(error, "NotFound") || isApiError(error, "NamespaceNotFound")) return undefined;
  throw error;
}
