import { setImmediate as nextTurn } from "node:timers/promises";
import { isFields, Pace } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { abridge } from "../codec/json/abridge.ts";
import { gunzip, type Body } from "../transport/body.ts";
import { unreadable } from "../errors/errors.ts";
import { tryParse } from "../codec/json/encode.ts";
import { parseList } from "../codec/json/list-parser.ts";
import { parseLeanList } from "../codec/json/managed-fields.ts";
import { asObject } from "./objects.ts";
import type { Query } from "./paths.ts";
import { Slicer } from "../codec/json/list.ts";
import type { Reply } from "../transport/transport.ts";
import type { ApiRequest, ListOptions, ObjectList } from "../types.ts";

const defaultPageSize = 500;

/** Unless the caller chose a size, pages of large objects shrink to about this many bytes. */
const comfortablePage = 1.5 * 2 ** 20;

/**
 * etcd counts all that remains for every page, so the cost of small pages grows with the square of a list's length.
 * A page of a long list therefore takes this share of the remainder, up to `largestPage` bytes.
 */
const shareOfRemainder = 1 / 32;
const largestPage = 16 * 2 ** 20;

/** A lean page up to this size is parsed in one go. */
const smallPage = 2 ** 16;

/** How to read the pages of one list. */
export interface Paging extends Pick<ListOptions, "pageSize" | "metadataOnly" | "abridged"> {
  readonly request: ApiRequest;
  /** Ask for everything in one reply, which no compaction can interrupt. */
  readonly unlimited?: boolean;
}

/** Asks for one page. */
export type Fetch<T> = (query: Query, signal: AbortSignal) => Promise<T>;

type Pages = AsyncGenerator<ObjectList<KubeObject>, void>;

/** The pages of a list. Each next one is fetched while the caller handles the one before. */
export async function* pagesOf(paging: Paging, fetch: Fetch<Reply>): Pages {
  const pager = new Pager(paging, fetch);
  let resourceVersion: string | undefined;
  try {
    for (let reply = pager.take(); reply; reply = pager.take()) {
      const body = await decoded(await reply, paging);
      pager.measured(pager.limit, body.size);
      // The request leaves in the next turn, and the server works on it while this page is parsed.
      if (pager.ask(peekHead(body.chunks[0])?.metadata)) await nextTurn();
      const page = pageOf(await parseList(body.chunks), paging);
      resourceVersion ??= page.resourceVersion;
      pager.measured(page.items.length, body.size);
      const more = pager.ask(page.metadata);
      for (const items of pager.split(page.items)) {
        if (more || body.size > 2 ** 18) await nextTurn();
        yield { items, resourceVersion };
      }
    }
  } finally {
    pager.stop();
  }
}

/**
 * Likewise, a few objects at a time as they arrive. A request limits the number of objects and not their size, so only
 * this bounds the memory that a list takes.
 */
export async function* leanPagesOf(paging: Paging, open: Fetch<AsyncIterable<Buffer>>): Pages {
  const pager = new Pager(paging, open);
  const pace = new Pace();
  let resourceVersion = "";
  try {
    for (let reply = pager.take(), first = true; reply; reply = pager.take(), first = false) {
      const gathered: Buffer[] = [];
      let [count, bytes] = [0, 0];
      let slicer: Slicer | undefined;
      let known: ListMeta | undefined;
      for await (let chunk of await reply) {
        const before = bytes;
        bytes += chunk.length;
        if (!slicer) {
          gathered.push(chunk);
          if (before > smallPage || bytes <= smallPage) continue;
          chunk = Buffer.concat(gathered);
          const head = peekHead(chunk);
          if (!head?.opening) continue;
          resourceVersion ||= head.metadata?.resourceVersion ?? "";
          // The size of the second page waits for that of the first.
          if (!first) pager.ask(head.metadata);
          slicer = new Slicer(head.opening, parseLeanList);
          known = head.metadata;
          chunk = chunk.subarray(head.bytes);
        }
        for (const slice of slicer.push(paging.abridged ? abridge(chunk) : chunk)) {
          count += slice.length;
          for (const items of pager.split(objectsOf(slice, paging))) yield { items, resourceVersion };
          if (pace.due) await pace.rest();
        }
      }
      const rest = slicer
        ? { metadata: known, ...slicer.finish() }
        : await parseList(gathered, undefined, parseLeanList);
      const page = pageOf(rest, paging);
      resourceVersion ||= page.resourceVersion;
      pager.measured(count + page.items.length, bytes);
      pager.ask(page.metadata);
      for (const items of pager.split(page.items)) {
        yield { items, resourceVersion };
        if (pace.due) await pace.rest();
      }
    }
  } finally {
    pager.stop();
  }
}

/** Makes the requests of one list, each as soon as the page before has named it. */
class Pager<T> {
  /** How many objects the last request asked for. */
  limit: number;
  readonly #paging: Paging;
  readonly #fetch: Fetch<T>;
  readonly #stop = new AbortController();
  #coming: Promise<T> | undefined;
  #last = { count: 0, bytes: 0 };

  constructor(paging: Paging, fetch: Fetch<T>) {
    const { request, pageSize = defaultPageSize } = paging;
    if (!Number.isSafeInteger(pageSize) || pageSize < 1) {
      const problem = `pageSize must be a whole number above 0, not ${pageSize}`;
      throw new RangeError(`Cannot list ${request.kind.kind}: ${problem}`);
    }
    this.#paging = paging;
    this.#fetch = fetch;
    this.limit = pageSize;
    this.#coming = fetch({ limit: paging.unlimited ? undefined : pageSize }, this.#stop.signal);
  }

  /** The next page, if one has been asked for. */
  take(): Promise<T> | undefined {
    const coming = this.#coming;
    this.#coming = undefined;
    return coming;
  }

  /** Notes the size of a page, from which that of the next follows. */
  measured(count: number, bytes: number): void {
    this.#last = { count, bytes };
  }

  /** Asks, once, for the page that a list's metadata names. Gives whether one is coming. */
  ask(metadata: ListMeta | undefined): boolean {
    if (this.#coming || !metadata?.continue) return this.#coming !== undefined;
    // The server does not say how many remain where there is a selector.
    const remaining = Number(metadata.remainingItemCount) || 0;
    this.limit = this.#paging.pageSize ?? nextPageSize(this.#last.count, this.#last.bytes, remaining);
    this.#coming = this.#fetch({ limit: this.limit, continue: metadata.continue }, this.#stop.signal);
    // Its failure is thrown when its turn comes, if that ever does.
    this.#coming.catch(() => {});
    return true;
  }

  /** A server may ignore the limit. The caller still gets pages of the size that it chose, and at least one. */
  *split(items: KubeObject[]): Generator<KubeObject[], void> {
    do yield items.splice(0, this.#paging.pageSize ?? defaultPageSize);
    while (items.length > 0);
  }

  stop(): void {
    if (this.#coming) this.#stop.abort();
  }
}

/** How many objects to ask for, after a page of `count` in `bytes` that left `remaining`. */
export function nextPageSize(count: number, bytes: number, remaining: number): number {
  const fitting = (size: number): number => Math.ceil((count * size) / bytes) || defaultPageSize;
  const share = Math.min(Math.ceil(remaining * shareOfRemainder), fitting(largestPage));
  return Math.max(share, Math.min(defaultPageSize, fitting(comfortablePage)));
}

interface ListMeta {
  readonly resourceVersion?: string;
  readonly continue?: string;
  readonly remainingItemCount?: number;
}

/** What comes before a list's items. */
interface Head {
  /** Lists of built-in kinds, and of metadata, have it here. Those of custom kinds have it after the items. */
  readonly metadata: ListMeta | undefined;
  readonly bytes: number;
  /** How the first item begins, if there is one. */
  readonly opening: string | undefined;
}

function peekHead(chunk: Buffer | undefined): Head | undefined {
  const text = chunk?.toString("utf8", 0, 4096) ?? "";
  const [start, first] = /^\{"apiVersion":"[^"\\]*","items":\[(?=(\{"apiVersion":"[^"\\]*",))/.exec(text) ?? [];
  if (start) return { metadata: undefined, bytes: Buffer.byteLength(start), opening: first };
  const form = /^\{"kind":"\w*","apiVersion":"[^"\\]*","metadata":(\{[^{}]*\})(?:,"items":\[(?=(\{[^{]*\{)))?/;
  const [head = "", json = "", opening] = form.exec(text) ?? [];
  const metadata = tryParse(json);
  return isFields(metadata) ? { metadata, bytes: Buffer.byteLength(head), opening } : undefined;
}

function pageOf(list: unknown, paging: Paging): ObjectList<KubeObject> & { readonly metadata: ListMeta } {
  // Taking something else for an empty list would look as if everything had been deleted.
  if (!isFields(list) || !isFields(list.metadata) || !(Array.isArray(list.items) || list.items === null)) {
    throw unreadable(paging.request, "the reply is not a list in JSON");
  }
  const metadata: ListMeta = list.metadata;
  const items = objectsOf((list.items ?? []) as unknown[], paging);
  return { items, resourceVersion: metadata.resourceVersion ?? "", metadata };
}

function objectsOf(items: unknown[], { request, metadataOnly }: Paging): KubeObject[] {
  return items.map((item) => {
    const object = asObject(item, request.kind, metadataOnly);
    if (!object) throw unreadable(request, "an item of the reply is not an object");
    return object;
  });
}

async function decoded({ headers, body }: Reply, { request }: Paging): Promise<Body> {
  const plain = headers["content-encoding"] === "gzip" ? await gunzip(body) : body;
  if (!plain) throw unreadable(request, "the reply is not a list in JSON");
  return plain;
}
