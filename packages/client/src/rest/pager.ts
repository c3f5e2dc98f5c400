import { setImmediate as nextTurn } from "node:timers/promises";
import { Pace, type KubeObject } from "@keelson/api";
import type { Codec, ListMeta } from "../codec/codec.ts";
import { unreadable } from "../errors/errors.ts";
import { gunzip } from "../transport/body.ts";
import type { Reply } from "../transport/transport.ts";
import type { ApiRequest, ListOptions, ObjectList } from "../types.ts";
import { asObject } from "./objects.ts";
import type { QueryParams } from "./paths.ts";

const defaultPageSize = 500;

/** Unless the caller chose a size, pages of large objects shrink to about this many bytes. */
const targetPageBytes = 1.5 * 2 ** 20;

/**
 * etcd counts all that remains for every page, so the cost of small pages grows with the square of a list's length.
 * A page of a long list therefore takes this share of the remainder, up to `maxPageBytes` bytes.
 */
const shareOfRemainder = 1 / 32;
const maxPageBytes = 16 * 2 ** 20;

/** How to read the pages of one list. */
export interface Paging extends Pick<ListOptions, "pageSize" | "metadataOnly" | "lean" | "abridged" | "frozen"> {
  readonly request: ApiRequest;
  /** Ask for everything in one reply, which no compaction can interrupt. */
  readonly unlimited?: boolean;
}

/** The body of the reply for one page. */
export interface PageBody {
  readonly codec: Codec;
  readonly chunks: Iterable<Buffer> | AsyncIterable<Buffer>;
  /** In bytes, if all of it has arrived. */
  readonly size?: number;
  /** Set if the request did not ask for JSON alone. It makes later requests do so. */
  readonly useJson?: (() => void) | undefined;
}

type FetchPage = (query: QueryParams, signal: AbortSignal) => Promise<PageBody>;

/** The body of a reply that has arrived whole. */
export async function bufferedPage(reply: Omit<Reply, "decode">, request: ApiRequest): Promise<PageBody> {
  const { codec, headers } = reply;
  const body = headers["content-encoding"] === "gzip" ? await gunzip(reply.body) : reply.body;
  if (!body) throw notAList(request, codec);
  return { codec, chunks: body.drain(), size: body.size };
}

/**
 * The pages of a list. Each next one is fetched while the caller handles the one before.
 *
 * A `lean` list gives a few objects at a time, as they arrive. A request limits the number of objects and not their
 * size, so only that bounds the memory that a list takes.
 */
export async function* pagesOf(paging: Paging, fetch: FetchPage): AsyncGenerator<ObjectList<KubeObject>, void> {
  const pager = new Pager(paging, fetch);
  const pace = new Pace();
  let resourceVersion = "";
  /** The objects at the start of a repeated page that the caller has had. */
  let given = 0;
  const unseen = (items: unknown[]): unknown[] => {
    const seen = Math.min(given, items.length);
    given -= seen;
    return seen === 0 ? items : items.slice(seen);
  };
  try {
    for (let reply = pager.take(); reply; reply = pager.take()) {
      const { codec, chunks, size, useJson } = await reply;
      const versionBefore = resourceVersion;
      const decoder = codec.decodeList(paging);
      const objects: KubeObject[] = [];
      let [count, bytes] = [0, 0];
      if (size !== undefined) pager.recordSize(pager.limit, size);
      for await (const chunk of chunks) {
        bytes += chunk.length;
        for (const { items, metadata } of decoder.push(chunk)) {
          resourceVersion ||= metadata?.resourceVersion ?? "";
          // The request leaves in the next turn, and the server works on it while this page is decoded.
          if (pager.canPrefetch && pager.request(metadata)) await pace.rest();
          count += items.length;
          addObjects(objects, unseen(items), paging);
          if (paging.lean) for (const items of pager.split(objects)) yield { items, resourceVersion };
          if (pace.due) await pace.rest();
        }
        if (decoder.malformed) break;
      }
      const last = decoder.finish();
      if (!last?.metadata && useJson) {
        useJson();
        given = paging.lean ? count : 0;
        if (given === 0) resourceVersion = versionBefore;
        else if (!resourceVersion) throw notAList(paging.request, codec);
        pager.repeat(resourceVersion);
        continue;
      }
      // Taking something else for an empty list would look as if everything had been deleted.
      if (!last?.metadata) throw notAList(paging.request, codec);
      resourceVersion ||= last.metadata.resourceVersion ?? "";
      addObjects(objects, unseen(last.items), paging);
      pager.recordSize(count + last.items.length, bytes);
      pager.request(last.metadata);
      for (const items of pager.split(objects)) {
        if (!paging.lean && (last.metadata.continue || bytes > 2 ** 18)) await nextTurn();
        yield { items, resourceVersion };
        if (pace.due) await pace.rest();
      }
    }
  } finally {
    pager.stop();
  }
}

/** Makes the requests of one list, each as soon as the page before has named it. */
class Pager {
  /** How many objects the last request asked for. */
  limit: number;
  readonly #paging: Paging;
  readonly #fetch: FetchPage;
  #stop = new AbortController();
  #next: Promise<PageBody> | undefined;
  /** The queries of the last request, and of the page that was taken last. */
  #asked: QueryParams = {};
  #taken: QueryParams = {};
  #last = { count: 0, bytes: 0 };

  constructor(paging: Paging, fetch: FetchPage) {
    const { request, pageSize = defaultPageSize } = paging;
    if (!Number.isSafeInteger(pageSize) || pageSize < 1) {
      const problem = `pageSize must be a whole number above 0, not ${pageSize}`;
      throw new RangeError(`Cannot list ${request.kind.kind}: ${problem}`);
    }
    this.#paging = paging;
    this.#fetch = fetch;
    this.limit = pageSize;
    this.#ask({ limit: paging.unlimited ? undefined : pageSize });
  }

  /** Whether the next page may be asked for before this one ends. Its size follows from that of an earlier one. */
  get canPrefetch(): boolean {
    return this.#last.bytes > 0 && !this.#paging.abridged;
  }

  /** The next page, if one has been asked for. */
  take(): Promise<PageBody> | undefined {
    const next = this.#next;
    this.#next = undefined;
    this.#taken = this.#asked;
    return next;
  }

  /** Asks again for the page that was taken last: from the snapshot at `resourceVersion`, unless that is empty. */
  repeat(resourceVersion: string): void {
    this.stop();
    this.#stop = new AbortController();
    const pinned = resourceVersion && !this.#taken.continue;
    this.#ask(pinned ? { ...this.#taken, resourceVersion, resourceVersionMatch: "Exact" } : this.#taken);
  }

  /** Notes the size of a page, from which that of the next follows. */
  recordSize(count: number, bytes: number): void {
    this.#last = { count, bytes };
  }

  /** Asks, once, for the page that a list's metadata names. Gives whether it did so now. */
  request(metadata: ListMeta | undefined): boolean {
    if (this.#next || !metadata?.continue) return false;
    // The server does not say how many remain where there is a selector.
    const remaining = Number(metadata.remainingItemCount) || 0;
    this.limit = this.#paging.pageSize ?? nextPageSize(this.#last.count, this.#last.bytes, remaining);
    this.#ask({ limit: this.limit, continue: metadata.continue });
    return true;
  }

  /** A server may ignore the limit. The caller still gets pages of the size that it chose, and at least one. */
  *split(items: KubeObject[]): Generator<KubeObject[], void> {
    do yield items.splice(0, this.#paging.pageSize ?? defaultPageSize);
    while (items.length > 0);
  }

  stop(): void {
    if (this.#next) this.#stop.abort();
  }

  #ask(query: QueryParams): void {
    this.#asked = query;
    this.#next = this.#fetch(query, this.#stop.signal);
    // Its failure is thrown when its turn comes, if that ever does.
    this.#next.catch(() => {});
  }
}

/** How many objects to ask for, after a page of `count` in `bytes` that left `remaining`. */
export function nextPageSize(count: number, bytes: number, remaining: number): number {
  const fitting = (size: number): number => Math.ceil((count * size) / bytes) || defaultPageSize;
  const share = Math.min(Math.ceil(remaining * shareOfRemainder), fitting(maxPageBytes));
  return Math.max(share, Math.min(defaultPageSize, fitting(targetPageBytes)));
}

/** Appends a list's items to `objects`. */
function addObjects(objects: KubeObject[], items: unknown[], { request, metadataOnly }: Paging): void {
  for (const item of items) {
    const object = asObject(item, request.kind, metadataOnly);
    if (!object) throw unreadable(request, "an item of the reply is not an object");
    objects.push(object);
  }
}

function notAList(request: ApiRequest, codec: Codec): Error {
  return unreadable(request, `the reply is not a list in ${codec.name}`);
}
