// Makes `import()` give what Node gives. A chunk of esbuild's has only the exports that are known when it is built: of
// a CommonJS module that is `default` alone, and nothing of an `export *` from one.
import { relative } from "node:path";
import type { OnResolveResult, Plugin } from "esbuild";
import { codeFile, originOf } from "./modules.ts";

/** A plugin that has `import()` load a stand-in, which exports `then`, and so resolves to the module's whole namespace. The module's `steps` run first. */
export function wholeNamespaces(project: string, steps: ReadonlyMap<string, readonly string[]>): Plugin {
  const namespace = "import";
  // From an .mjs file, `default` is `module.exports`, as in Node.
  const standIn = (namespace: string, file: string): OnResolveResult => ({
    namespace,
    path: `${relative(project, file)}.mjs`,
    pluginData: file,
  });
  return {
    name: "namespaces",
    setup(build) {
      build.onResolve({ filter: /^/ }, async ({ path, kind, resolveDir, importer, pluginData, namespace: from }) => {
        if (from === "ordered") return standIn(namespace, path);
        if (kind !== "dynamic-import" || pluginData !== undefined) return undefined;
        const { path: file, external } = await build.resolve(path, { kind, resolveDir, importer, pluginData: path });
        if (external || !codeFile.test(file) || originOf(file) === "keelson") return undefined;
        return standIn(steps.get(file)?.length ? "ordered" : namespace, file);
      });
      build.onLoad({ filter: /^/, namespace }, ({ pluginData: file }) => ({
        contents: `import * as all from ${JSON.stringify(file)}; export const then = (resolve) => resolve(all);`,
        resolveDir: project,
      }));
      build.onLoad({ filter: /^/, namespace: "ordered" }, ({ pluginData: file }) => ({
        contents: `${steps
          .get(file)!
          .map((step) => `await import(${JSON.stringify(step)});`)
          .join(" ")}
          const all = await import(${JSON.stringify(file)}); export const then = (resolve) => resolve(all);`,
      }));
    },
  };
}
