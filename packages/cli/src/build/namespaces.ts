// Makes `import()` give what Node gives. A chunk of esbuild's has only the exports that are known when it is built: of
// a CommonJS module that is `default` alone, and nothing of an `export *` from one.
import { relative } from "node:path";
import type { Plugin } from "esbuild";
import { codeFile, originOf } from "./modules.ts";

/** A plugin that has `import()` load a stand-in, which exports `then`, and so resolves to the module's whole namespace. */
export function wholeNamespaces(project: string): Plugin {
  const namespace = "import";
  return {
    name: "namespaces",
    setup(build) {
      build.onResolve({ filter: /^/ }, async ({ path, kind, resolveDir, importer, pluginData }) => {
        if (kind !== "dynamic-import" || pluginData !== undefined) return undefined;
        const { path: file, external } = await build.resolve(path, { kind, resolveDir, importer, pluginData: path });
        if (external || !codeFile.test(file) || originOf(file) === "keelson") return undefined;
        // From an .mjs file, `default` is `module.exports`, as in Node.
        return { namespace, path: `${relative(project, file)}.mjs`, pluginData: file };
      });
      build.onLoad({ filter: /^/, namespace }, ({ pluginData: file }) => ({
        contents: `import * as all from ${JSON.stringify(file)}; export const then = (resolve) => resolve(all);`,
        resolveDir: project,
      }));
    },
  };
}
