// The page's files. Its sources in ../page are shipped as they are, and bundled when a browser first asks.
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";

/** A file to serve. */
export interface Asset {
  readonly type: string;
  readonly body: string;
}

const source = (name: string): string => fileURLToPath(new URL(`../page/${name}`, import.meta.url));

/** The paths at which the page has a view. */
const views = ["/", "/objects", "/object", "/queues", "/runtime"];

/** By path. */
export async function loadAssets(): Promise<Map<string, Asset>> {
  const { build } = await import("esbuild");
  const { outputFiles } = await build({
    entryPoints: [source("main.tsx")],
    bundle: true,
    write: false,
    format: "esm",
    logLevel: "silent",
    tsconfigRaw: { compilerOptions: { jsx: "react-jsx", jsxImportSource: "preact" } },
  });
  const file = async (name: string, type: string): Promise<Asset> => ({
    type,
    body: await readFile(source(name), "utf8"),
  });
  const html = await file("index.html", "text/html");
  return new Map([
    ...views.map((path) => [path, html] as const),
    ["/main.js", { type: "text/javascript", body: outputFiles[0]!.text }],
    ["/style.css", await file("style.css", "text/css")],
    ["/icon.svg", await file("icon.svg", "image/svg+xml")],
  ]);
}
