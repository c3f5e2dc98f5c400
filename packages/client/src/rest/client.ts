// Kubernetes' verbs. Each checks its arguments, describes itself as an `ApiRequest`, and hands an `HttpRequest` to the
// transport. Nothing is sent for arguments that would address another object, or arrive changed. Every write that may
// have changed something is reported to `onWrite` before its caller resumes, which is what the cache relies on.
import {
  parseDuration,
  type Listeners,
  type DynamicKind,
  type Kind,
  type KubeInput,
  type KubeObject,
  type ObjectKey,
  type Verb,
} from "@keelson/api";
import { accept, codecNamed, encodeObject, encodePatch, preferring } from "../codec/negotiate.ts";
import { ConnectionError, describeRequest, isApiError, unreadable } from "../errors/errors.ts";
import { impersonationHeaders } from "../transport/headers.ts";
import { StreamedBody } from "../transport/streamed-body.ts";
import type { HttpRequest, Reply, ClientSettings, Transport } from "../transport/transport.ts";
import type * as T from "../types.ts";
import type { Discovery } from "./discovery.ts";
import { codecFor, type Encodings, type Offer } from "./encodings.ts";
import { asObject } from "./objects.ts";
import { fetchSchema } from "./openapi.ts";
import { bufferedPage, pagesOf, type PageBody } from "./pager.ts";
import {
  collectionPath,
  objectPath,
  segment,
  selectedName,
  selectionPath,
  withQuery,
  type QueryParams,
} from "./paths.ts";
import { Watch } from "./watch.ts";
import { deleteRequest, outcomeOf, patchRequest, subresourceBody, withTypeMeta, type WriteRequest } from "./writes.ts";

/** These pass a request on to something that knows nothing of dry runs. */
const passThrough = new Set(["proxy", "exec", "attach", "portforward"]);

/** The reply of `/version` has a few hundred bytes. */
const maxVersionSize = 2 ** 16;

/** What all clients of one connection share. */
export interface SharedState {
  readonly transport: Transport;
  readonly discovery: Discovery;
  readonly encodings: Encodings;
  readonly gzip: boolean;
  readonly writeListeners: Listeners<[T.WriteReport]>;
}

/** What sets one client apart. */
export interface RestSettings extends ClientSettings {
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
  readonly #shared: SharedState;
  readonly #settings: RestSettings;

  constructor(shared: SharedState, settings: RestSettings) {
    this.#shared = shared;
    this.#settings = settings;
  }

  async get(kind: Kind, key: ObjectKey, options?: T.GetOptions): Promise<KubeObject | undefined> {
    const request = this.#request("get", kind, key);
    const types = options?.metadataOnly ? accept.metadata : accept.object;
    try {
      const reply = await this.#send({ request, method: "GET", path: objectPath(request), accept: types }, options);
      return objectOf({ value: reply.decode(), codec: reply.codec }, request, options?.metadataOnly);
    } catch (error) {
      return ignoreNotFound(error);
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
    const request = this.#selection("watch", kind, options);
    // These begin with the existing objects in no order, so they could not go on in JSON from an event's version.
    if (!options.resourceVersion || options.resourceVersion === "0") return this.#watch(request, options, undefined);
    const { offer, timeout } = await this.#offer(request, options);
    return this.#watch(request, timeout === undefined ? options : { ...options, timeout }, offer);
  }

  async #watch(request: T.ApiRequest, options: T.WatchOptions, offer: Offer | undefined): Promise<Watch> {
    const { resourceVersion, metadataOnly } = options;
    const { transport, encodings } = this.#shared;
    const path = withQuery(selectionPath(request, options), {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
    });
    const types = preferring(offer?.codec, metadataOnly ? accept.metadata : accept.object);
    const reopen = (resourceVersion: string): Promise<Watch> =>
      this.#watch(request, { ...options, resourceVersion }, undefined);
    const stream = new Watch(transport, request, options, { offer, reopen, onBroken: () => encodings.forgetVersion() });
    try {
      await this.#send({ request, method: "GET", path, accept: types, stream }, options);
      return stream;
    } catch (error) {
      if (!offer || !isApiError(error, "NotAcceptable")) throw error;
      offer.withdraw();
      return reopen(resourceVersion);
    }
  }

  async create(kind: Kind, object: KubeInput, options?: T.WriteOptions): Promise<KubeObject> {
    const request = this.#request("create", kind, object.metadata, options);
    if (request.subresource) throw new TypeError(`Cannot ${describeRequest(request)}: use update, patch or apply`);
    if (request.name) segment(request.name, "name", `create ${kind.kind}`);
    const write: WriteRequest = { method: "POST", content: encodeObject(withTypeMeta(object, request), request) };
    return objectOf(await this.#mutate(request, collectionPath(request), write, options), request);
  }

  async update(kind: Kind, object: KubeInput, options?: T.WriteOptions): Promise<KubeObject> {
    const request = this.#request("update", kind, object.metadata, options);
    const path = objectPath(request);
    if (!object.metadata?.resourceVersion) {
      const problem = "without metadata.resourceVersion it could overwrite others' changes. Get it first, or patch it";
      throw new TypeError(`Cannot ${describeRequest(request)}: ${problem}`);
    }
    const write: WriteRequest = { method: "PUT", content: encodeObject(withTypeMeta(object, request), request) };
    return objectOf(await this.#mutate(request, path, write, options), request);
  }

  async patch(kind: Kind, key: ObjectKey, patch: T.Patch<unknown>, options?: T.WriteOptions): Promise<KubeObject> {
    const request = this.#request("patch", kind, key, options);
    return objectOf(await this.#mutate(request, objectPath(request), patchRequest(patch, request), options), request);
  }

  async apply(kind: Kind, object: KubeInput, options?: T.WriteOptions & { force?: boolean }): Promise<KubeObject> {
    const request = this.#request("patch", kind, object.metadata, options);
    const path = objectPath(request) + (options?.force === false ? "" : "?force=true");
    const write: WriteRequest = {
      method: "PATCH",
      content: encodePatch("apply", withTypeMeta(object, request), request),
    };
    return objectOf(await this.#mutate(request, path, write, options), request);
  }

  async delete(kind: Kind, key: ObjectKey, options?: T.DeleteOptions): Promise<KubeObject | undefined> {
    const request = this.#request("delete", kind, key, { dryRun: options?.dryRun });
    try {
      const reply = await this.#write(request, objectPath(request), deleteRequest(options, request), options);
      const report = outcomeOf(request, reply.value);
      if (report?.outcome === "unknown") throw unreadable(request, "the reply is neither the object nor a Status");
      return report?.outcome === "stored" ? report.object : undefined;
    } catch (error) {
      return ignoreNotFound(error);
    }
  }

  async deleteAll(kind: Kind, options: T.CollectionOptions & T.DeleteOptions): Promise<void> {
    const { namespace, dryRun } = options;
    if (kind.scope === "Cluster" && namespace !== undefined) {
      throw new TypeError(`Cannot delete every ${kind.kind} in a namespace: the kind is cluster-scoped`);
    }
    const request = this.#request("deletecollection", kind, { namespace }, { dryRun });
    await this.#write(request, selectionPath(request, options), deleteRequest(options, request), options);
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
      const reply = await this.#send({ request, method: "GET", path, accept: accept.anything }, options);
      if (!codecNamed(reply.headers["content-type"])) return reply.body.bytes().toString() as R;
      const value = reply.decode();
      if (value === undefined) throw unreadable(request, `the reply is not ${reply.codec.name}`);
      return value as R;
    }
    const write: WriteRequest =
      verb === "patch"
        ? patchRequest(options.patch!, request)
        : { method: verb === "create" ? "POST" : "PUT", content: subresourceBody(options[verb]!, request) };
    return (await this.#mutate(request, path, write, options)).value as R;
  }

  discover(query: Parameters<T.Client["discover"]>[0], options?: T.CallOptions): Promise<DynamicKind | undefined> {
    return this.#shared.discovery.find(query, (path) => this.#getDocument(path, undefined, options));
  }

  schema(kind: Kind, options?: Parameters<T.Client["schema"]>[1]): Promise<T.ServedSchema | undefined> {
    const { clock } = this.#shared.transport.settings;
    return this.#counted(
      fetchSchema(kind, options?.known, clock, (path, etag) => this.#getDocument(path, etag, options)),
    );
  }

  with({ dryRun, fieldManager, impersonate, signal, beforeSend, urgent, counter }: Overrides): T.Client {
    const settings = this.#settings;
    return new ApiClient(this.#shared, {
      dryRun: settings.dryRun || dryRun === true,
      fieldManager: fieldManager ?? settings.fieldManager,
      impersonation: impersonate ? impersonationHeaders(impersonate) : settings.impersonation,
      signals: signal ? [...settings.signals, signal] : settings.signals,
      beforeSendHooks: beforeSend ? [...settings.beforeSendHooks, beforeSend] : settings.beforeSendHooks,
      urgent: urgent ?? settings.urgent,
      counter: counter ?? settings.counter,
    });
  }

  onWrite(listener: (report: T.WriteReport) => void): () => void {
    return this.#shared.writeListeners.add(listener);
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
      dryRun: !reads && (this.#settings.dryRun || options?.dryRun === true),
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
    const request = this.#selection("list", kind, options);
    const path = selectionPath(request, options);
    const { signal, lean } = options;
    const types = options.metadataOnly ? accept.metadataList : accept.object;
    const client = signal ? (this.with({ signal }) as ApiClient) : this;
    const { transport, gzip } = this.#shared;
    let offer: Offer | undefined;
    const useJson = (): void => {
      offer?.withdraw();
      offer = undefined;
    };
    const fetch = async (query: QueryParams, stop: AbortSignal, limit = timeout()): Promise<PageBody> => {
      const offered = offer;
      const stream = lean ? new StreamedBody(transport, request) : undefined;
      const http = { request, path: withQuery(path, query), accept: preferring(offered?.codec, types), gzip, stream };
      try {
        const reply = await client.#send({ ...http, method: "GET" }, { signal: stop, timeout: limit });
        const page = stream ? { codec: reply.codec, chunks: stream.chunks() } : await bufferedPage(reply, request);
        return { ...page, codec: codecFor(page.codec, offered), useJson: offered && useJson };
      } catch (error) {
        if (!offered || !isApiError(error, "NotAcceptable")) throw error;
        useJson();
        return fetch(query, stop);
      }
    };
    let begun = false;
    yield* pagesOf({ ...options, request, unlimited }, async (query, stop) => {
      if (begun) return fetch(query, stop);
      begun = true;
      const first = await this.#offer(request, { ...options, timeout: timeout() });
      offer = first.offer;
      return fetch(query, stop, first.timeout);
    });
  }

  /** Finds out whether a list or watch may ask for protobuf. Also gives what is then left of its timeout. */
  async #offer(
    request: T.ApiRequest,
    { metadataOnly, signal, timeout }: T.GetOptions,
  ): Promise<{ offer: Offer | undefined; timeout: number | undefined }> {
    const { encodings, transport } = this.#shared;
    const { clock } = transport.settings;
    const began = clock.monotonic();
    const limit = timeout === undefined ? undefined : parseDuration(timeout);
    const offer = await this.#counted(
      encodings.offer({
        kind: request.kind,
        metadataOnly,
        signals: signal ? [...this.#settings.signals, signal] : this.#settings.signals,
        patience: (limit ?? transport.settings.timeout) / 2,
        fetchVersion: () => this.#fetchVersion(request),
      }),
    );
    return { offer, timeout: limit && Math.max(0, limit - Math.floor(clock.monotonic() - began)) };
  }

  /** It is streamed, and so takes the connection that watches take, to the same replica of the server. */
  async #fetchVersion(request: T.ApiRequest): Promise<unknown> {
    const { transport } = this.#shared;
    const stream = new StreamedBody(transport, request);
    const http: HttpRequest = { request: undefined, method: "GET", path: "/version", accept: accept.document, stream };
    try {
      // Other calls wait for the answer too, so this one's signals do not end it. Nor does it spend the rate limit.
      const { codec } = await transport.send(http, { ...this.#settings, signals: [], urgent: true }, undefined);
      let bytes = Buffer.alloc(0);
      for await (const chunk of stream.chunks()) {
        if ((bytes = Buffer.concat([bytes, chunk])).length > maxVersionSize) break;
      }
      return codec.decode(bytes);
    } catch (error) {
      if (isApiError(error) && (error.code === 403 || error.code === 404)) return undefined;
      throw error;
    }
  }

  /** Reads what the server says about its API. */
  #getDocument(path: string, etag: string | undefined, options: T.CallOptions | undefined): Promise<Reply> {
    return this.#send({ request: undefined, method: "GET", path, accept: accept.document, etag }, options);
  }

  async #send(http: HttpRequest, options: T.CallOptions | undefined): Promise<Reply> {
    try {
      return await this.#counted(this.#shared.transport.send(http, this.#settings, options));
    } catch (error) {
      const { request } = http;
      if (request && isApiError(error, "NotServed")) this.#shared.discovery.forget(request.kind.apiVersion);
      if (error instanceof ConnectionError) this.#shared.encodings.forgetVersion();
      throw error;
    }
  }

  #counted<R>(call: Promise<R>): Promise<R> {
    const { counter } = this.#settings;
    if (!counter) return call;
    counter.inFlight++;
    return call.finally(() => counter.inFlight--);
  }

  /** A create, update or patch. */
  #mutate(
    request: T.ApiRequest,
    path: string,
    write: WriteRequest,
    options: T.WriteOptions | undefined,
  ): Promise<Decoded> {
    const query = {
      fieldManager: options?.fieldManager ?? this.#settings.fieldManager,
      fieldValidation: options?.fieldValidation,
      dryRun: request.dryRun ? "All" : undefined,
    };
    return this.#write(request, withQuery(path, query), write, options);
  }

  /** Sends a write, tells the listeners what came of it, and gives the decoded reply. */
  async #write(request: T.ApiRequest, path: string, write: WriteRequest, options?: T.CallOptions): Promise<Decoded> {
    const { method, content } = write;
    const http: HttpRequest = { request, path, method, accept: accept.object, content, inDoubt: false };
    let reply: Reply;
    try {
      reply = await this.#send(http, options);
    } catch (error) {
      if (http.inDoubt) this.#report({ request, outcome: "unknown" });
      throw error;
    }
    // A collection's reply lists all that was deleted, and nobody needs it.
    const value = request.verb === "deletecollection" ? undefined : reply.decode();
    this.#report(outcomeOf(request, value));
    return { value, codec: reply.codec };
  }

  #report(report: T.WriteReport | undefined): void {
    if (report && !report.request.dryRun) this.#shared.writeListeners.emit(report);
  }
}

type Decoded = Pick<Reply, "codec"> & { readonly value: unknown };

function objectOf({ value, codec }: Decoded, request: T.ApiRequest, metadataOnly?: boolean): KubeObject {
  const object = asObject(value, request.kind, metadataOnly);
  if (!object) throw unreadable(request, `the reply is not an object in ${codec.name}`);
  return object;
}

function ignoreNotFound(error: unknown): undefined {
  if (isApiError(error, "NotFound") || isApiError(error, "NamespaceNotFound")) return undefined;
  throw error;
}
