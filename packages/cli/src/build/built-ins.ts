// Importing one of Node's modules reads every export of it, and many of those are getters that load more: all of Web
// Crypto for `node:crypto`, the text of every root certificate for `node:tls`. A bundle reads only the ones it uses.
import type { Plugin } from "esbuild";
import { originOf } from "./modules.ts";

const namespace = "built-in";

/** A plugin that stands in for Node's modules where keelson's own code imports them. */
export function lazyBuiltIns(): Plugin {
  return {
    name: namespace,
    setup(build) {
      build.onResolve({ filter: /^node:/, namespace: "file" }, ({ path, importer, kind }) =>
        kind === "import-statement" && originOf(importer) === "keelson" ? { path, namespace } : undefined,
      );
      build.onLoad({ filter: /^/, namespace }, ({ path }) => ({ contents: standInFor(path) }));
    },
  };
}

/** A module with the same names, of which esbuild drops those that nothing imports. */
function standInFor(path: string): string {
  const names = Object.keys(process.getBuiltinModule(path)!).map((name) => JSON.stringify(name));
  return [
    `function read(name) { return process.getBuiltinModule(${JSON.stringify(path)})[name]; }`,
    ...names.map((name, at) => `const v${at} = /* @__PURE__ */ read(${name}); export { v${at} as ${name} };`),
  ].join("\n");
}
