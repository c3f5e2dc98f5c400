import { setImmediate as nextTurn } from "node:timers/promises";
import type { KubeObject } from "../../api/src/index.ts";
import { unreadable } from "./errors.ts";
import { isRecord, tryParse } from "./json.ts";
import { parseList } from "./list-parser.ts";
import { parseLeanList } from "./managed-fields.ts";
import { asObject } from "./objects.ts";
import type { Query } from "./paths.ts";
import type { Reply } from "./transport.ts";
import type { ApiRequest, ListOptions, ObjectList } from "./types.ts";

const defaultPageSize = 500;

/** Unless the caller chose a size, pages of large objects shrink to about this many bytes. */
const comfortablePage = 1.5 * 2 ** 20;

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
  let coming: Promise<Reply> | undefined = paging.fetch(
    { limit: paging.unlimited ? undefined : pageSize },
    stop.signal,
  );
  let resourceVersion: string | undefined;
  try {
    while (coming) {
      const page: Page = await readPage(await coming, paging);
      const { items } = page;
      resourceVersion ??= page.resourceVersion;
      coming = undefined;
      if (page.token) {
        const fitting = Math.ceil((items.length * comfortablePage) / page.bytes) || pageSize;
        const limit = paging.pageSize ?? Math.min(pageSize, fitting);
        coming = paging.fetch({ limit, continue: page.token }, stop.signal);
        // Its failure is thrown when its turn comes, if that ever does.
        coming.catch(() => {});
      }
      // A server may ignore the limit. The caller still gets pages, with the event loop running between them.
      do {
        if (coming || page.bytes > 2 ** 18) await nextTurn();
        yield { items: items.splice(0, pageSize), resourceVersion };
      } while (items.length > 0);
    }
  } finally {
    if (coming) stop.abort();
  }
}

interface Page extends ObjectList<KubeObject> {
  readonly token: string | undefined;
  readonly bytes: number;
}

async function readPage(reply: Reply, { request, metadataOnly, lean }: Paging): Promise<Page> {
  const chunks = reply.headers["content-encoding"] === "gzip" ? await gunzip(reply.chunks.splice(0)) : reply.chunks;
  const bytes = chunks?.reduce((size, chunk) => size + chunk.length, 0) ?? 0;
  const list = chunks && (await parseList(chunks, undefined, lean ? parseLeanList : tryParse));
  // Taking something else for an empty list would look as if everything had been deleted.
  if (!isRecord(list) || !isRecord(list.metadata) || !(Array.isArray(list.items) || list.items === null)) {
    throw unreadable(request, "the reply is not a list in JSON");
  }
  const items = ((list.items ?? []) as unknown[]).map((item) => {
    const object = asObject(item, request.kind, metadataOnly);
    if (!object) throw unreadable(request, "an item of the reply is not an object");
    return object;
  });
  const metadata = list.metadata as { resourceVersion?: string; continue?: string };
  return { items, bytes, resourceVersion: metadata.resourceVersion ?? "", token: metadata.continue };
}

async function gunzip(chunks: Buffer[]): Promise<Buffer[] | undefined> {
  const stream = (await import("node:zlib")).createGunzip({ chunkSize: 2 ** 18 });
  for (const chunk of chunks) stream.write(chunk);
  return (stream.end().toArray() as Promise<Buffer[]>).catch(() => undefined);
}
