import { setImmediate as nextTurn } from "node:timers/promises";
import { isFields, Pace } from "../../api/src/index.ts";
import type { KubeObject } from "../../api/src/index.ts";
import { gunzip, type Body } from "./body.ts";
import { unreadable } from "./errors.ts";
import { tryParse } from "./json.ts";
import { parseList } from "./list-parser.ts";
import { parseLeanList } from "./managed-fields.ts";
import { asObject } from "./objects.ts";
import type { Query } from "./paths.ts";
import { slicesOf } from "./slices.ts";
import type { Reply } from "./transport.ts";
import type { ApiRequest, ListOptions, ObjectList } from "./types.ts";

const defaultPageSize = 500;

/** Unless the caller chose a size, pages of large objects shrink to about this many bytes. */
const comfortablePage = 1.5 * 2 ** 20;

/**
 * etcd counts all that remains for every page, so the cost of small pages grows with the square of a list's length.
 * A page of a long list therefore takes this share of the remainder, up to `largestPage` bytes.
 */
const shareOfRemainder = 1 / 32;
const largestPage = 16 * 2 ** 20;

/** How to read the pages of one list. */
export interface Paging extends Pick<ListOptions, "pageSize" | "metadataOnly" | "lean"> {
  readonly request: ApiRequest;
  /** Ask for everything in one reply, which no compaction can interrupt. */
  readonly unlimited?: boolean;
  fetch(query: Query, signal: AbortSignal): Promise<Reply>;
}

/** The pages of a list. Each next one is fetched while the caller handles the one before. */
export async function* pagesOf(paging: Paging): AsyncGenerator<ObjectList<KubeObject>, void> {
  const { request, pageSize = defaultPageSize } = paging;
  if (!Number.isSafeInteger(pageSize) || pageSize < 1) {
    throw new RangeError(`Cannot list ${request.kind.kind}: pageSize must be a whole number above 0, not ${pageSize}`);
  }
  const stop = new AbortController();
  let limit = pageSize;
  const fetchAfter = ({ token, remaining }: Sequel, count: number, bytes: number): Promise<Reply> => {
    limit = paging.pageSize ?? nextPageSize(count, bytes, remaining);
    const reply = paging.fetch({ limit, continue: token }, stop.signal);
    // Its failure is thrown when its turn comes, if that ever does.
    reply.catch(() => {});
    return reply;
  };
  let coming: Promise<Reply> | undefined = paging.fetch({ limit: paging.unlimited ? undefined : limit }, stop.signal);
  let resourceVersion: string | undefined;
  try {
    while (coming) {
      const body: Body = await decoded(await coming, paging);
      const head = peekHead(body);
      const early = sequelOf(head?.metadata);
      coming = early && fetchAfter(early, limit, body.size);
      // The request leaves in the next turn, and the server works on it while this page is parsed.
      if (coming) await nextTurn();
      if (paging.lean && head?.opening && body.size > 2 ** 16) {
        resourceVersion ??= head.metadata.resourceVersion ?? "";
        for await (const items of readSlices(body, head, paging)) {
          do yield { items: items.splice(0, pageSize), resourceVersion };
          while (items.length > 0);
        }
        continue;
      }
      const page = await readPage(body, paging);
      const { items } = page;
      resourceVersion ??= page.resourceVersion;
      if (page.sequel) coming ??= fetchAfter(page.sequel, items.length, body.size);
      // A server may ignore the limit. The caller still gets pages, with the event loop running between them.
      do {
        if (coming || body.size > 2 ** 18) await nextTurn();
        yield { items: items.splice(0, pageSize), resourceVersion };
      } while (items.length > 0);
    }
  } finally {
    if (coming) stop.abort();
  }
}

/** How many objects to ask for, after a page of `count` in `bytes` that left `remaining`. */
export function nextPageSize(count: number, bytes: number, remaining: number): number {
  const fitting = (size: number): number => Math.ceil((count * size) / bytes) || defaultPageSize;
  const share = Math.min(Math.ceil(remaining * shareOfRemainder), fitting(largestPage));
  return Math.max(share, Math.min(defaultPageSize, fitting(comfortablePage)));
}

/** What a page says of the rest of its list. */
interface Sequel {
  readonly token: string;
  /** 0 if the server does not say, as with a selector. */
  readonly remaining: number;
}

interface Page extends ObjectList<KubeObject> {
  readonly sequel: Sequel | undefined;
}

/** What comes before a list's items. */
interface Head {
  readonly metadata: { readonly resourceVersion?: string };
  readonly bytes: number;
  /** How the first item begins, if there is one. */
  readonly opening: string | undefined;
}

/** Lists of built-in kinds, and of metadata, have their own metadata before the items. */
function peekHead({ chunks }: Body): Head | undefined {
  const text = chunks[0]?.toString("utf8", 0, 4096) ?? "";
  const form = /^\{"kind":"\w*","apiVersion":"[^"\\]*","metadata":(\{[^{}]*\})(?:,"items":\[(?=(\{[^{]*\{)))?/;
  const [head = "", json = "", opening] = form.exec(text) ?? [];
  const metadata = tryParse(json);
  return isFields(metadata) ? { metadata, bytes: Buffer.byteLength(head), opening } : undefined;
}

function sequelOf(metadata: unknown): Sequel | undefined {
  if (!isFields(metadata) || !metadata.continue) return undefined;
  return { token: metadata.continue as string, remaining: Number(metadata.remainingItemCount) || 0 };
}

async function* readSlices({ chunks }: Body, head: Head, paging: Paging): AsyncGenerator<KubeObject[]> {
  chunks[0] = chunks[0]!.subarray(head.bytes);
  const pace = new Pace();
  for (const items of slicesOf(chunks, head.opening!, parseLeanList)) {
    if (!items) throw unreadable(paging.request, "the reply is not a list in JSON");
    yield objectsOf(items, paging);
    if (pace.due) await pace.rest();
  }
}

async function readPage({ chunks }: Body, paging: Paging): Promise<Page> {
  const { request, lean } = paging;
  const list = await parseList(chunks, undefined, lean ? parseLeanList : tryParse);
  // Taking something else for an empty list would look as if everything had been deleted.
  if (!isFields(list) || !isFields(list.metadata) || !(Array.isArray(list.items) || list.items === null)) {
    throw unreadable(request, "the reply is not a list in JSON");
  }
  const items = objectsOf((list.items ?? []) as unknown[], paging);
  const { resourceVersion = "" } = list.metadata as { resourceVersion?: string };
  return { items, resourceVersion, sequel: sequelOf(list.metadata) };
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
