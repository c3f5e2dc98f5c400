// Serves the live page on loopback. It acts with its user's rights in the cluster, so it answers only its own page:
// no other host name, no other origin, and nothing but reads.
import { once } from "node:events";
import { createServer } from "node:http";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Target } from "../ask.ts";
import { routes } from "./api.ts";
import { loadAssets } from "./assets.ts";
import type { Asset } from "./assets.ts";

/** A live page that is being served. */
export interface LivePage {
  readonly url: string;
  close(): Promise<void>;
}

/** A web page can point a name of its own at 127.0.0.1, but cannot choose the Host header. A tunnel may move the port. */
const loopbackHost = /^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/i;

const everyReply = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

/** Serves the page for an operator, which need not be running yet. By default it takes any free port. */
export async function serveLivePage(target: Target, port = 0): Promise<LivePage> {
  let assets: Promise<Map<string, Asset>> | undefined;

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<[number, Asset]> {
    const url = URL.parse(`http://localhost${request.url}`);
    if (!url) return [400, plain("That is not a path")];
    const route = Object.hasOwn(routes, url.pathname) ? routes[url.pathname] : undefined;
    if (!isOurs(request, route !== undefined))
      return [403, plain("Only this page, at localhost or 127.0.0.1, may ask")];
    if (request.method !== "GET" && request.method !== "HEAD") {
      response.setHeader("allow", "GET, HEAD");
      return [405, plain("The live page only reads")];
    }
    if (!route) {
      const asset = (await (assets ??= loadAssets())).get(url.pathname);
      return asset ? [200, asset] : [404, plain("There is no such page")];
    }
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    return route(target, url.searchParams, gone.signal).then(
      (value) => [200, { type: "application/json", body: JSON.stringify(value) }],
      (error: Error) => [502, plain(error.message)],
    );
  }

  const server = createServer((request, response) => {
    void answer(request, response)
      .catch((error: Error): [number, Asset] => [500, plain(error.message)])
      .then(([code, { type, body }]) => {
        response.writeHead(code, { ...everyReply, "content-type": `${type}; charset=utf-8` }).end(body);
      });
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "EADDRINUSE" ? "it is taken" : cause.message;
    throw new Error(`Cannot serve the live page on port ${port}: ${why}. Choose another with --web-port.`, { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

/** A link from elsewhere may open the page, which holds no data itself. */
function isOurs({ headers }: IncomingMessage, isData: boolean): boolean {
  const { host = "", origin = `http://${host}`, "sec-fetch-site": site = "none" } = headers;
  if (!loopbackHost.test(host) || origin !== `http://${host}`) return false;
  return site === "none" || site === "same-origin" || (!isData && headers["sec-fetch-mode"] === "navigate");
}

function plain(text: string): Asset {
  return { type: "text/plain", body: `${text}\n` };
}
