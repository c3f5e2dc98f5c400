import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Logger } from "@keelson/api";
import { describeRequest } from "../errors/errors.ts";
import { isSensitive } from "../errors/status.ts";
import type { ApiRequest } from "../types.ts";

/** Logs each of the server's warnings once. It remembers the thousand that it met last. */
export class Warnings {
  readonly #log: Logger;
  readonly #seen = new LRUCache<string, true>({ max: 1000 });

  constructor(log: Logger) {
    this.#log = log;
  }

  /** Takes a reply's `Warning` headers, which may have been joined with commas. */
  report(header: string | string[], request: ApiRequest | undefined): void {
    for (const [, quoted] of String(header).matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)) {
      const text = isSensitive(request)
        ? `its text is withheld, since it can quote the data of a ${request?.kind.kind}`
        : Buffer.from(quoted!.replace(/\\(.)/g, "$1"), "latin1").toString();
      const key = hash("sha256", text);
      if (this.#seen.get(key)) continue;
      this.#seen.set(key, true);
      this.#log.warn({ request: describeRequest(request) }, `The API server warns: ${text}`);
    }
  }
}
