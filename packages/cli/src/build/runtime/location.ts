// Runs in the bundle, from `lib/`.
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** What `import.meta` and `require` give to a module that lies at this path of `files/`. */
export function keelson$locate(path: string): object {
  const url = new URL(`../files/${path}`, import.meta.url).href;
  const filename = fileURLToPath(url);
  const require = createRequire(url);
  const resolve = (name: string): string =>
    (name.startsWith(".") ? new URL(name, url) : pathToFileURL(require.resolve(name))).href;
  return { url, filename, dirname: dirname(filename), require, resolve };
}
