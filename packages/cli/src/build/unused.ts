// Leaves out large parts of keelson's dependencies that this operator cannot reach, and that esbuild cannot tell so of.
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Metafile, Plugin } from "esbuild";
import { originOf } from "./modules.ts";
import { installedPackageOf } from "./packages.ts";

/** What fastify loads only for schemas and for `inject`. keelson's servers use neither. */
const fastifyExtras = /^(@fastify\/(ajv|fast-json-stringify)-compiler|light-my-request)$/;

/** A plugin that prunes the modules that an earlier pass found. */
export async function withoutUnused(project: string, { inputs }: Metafile): Promise<Plugin> {
  const others = Object.entries(inputs)
    .map(([path, { imports }]) => ({ file: resolve(project, path), names: imports.map(({ original }) => original) }))
    .filter(({ file }) => originOf(file) !== "keelson");
  const importing = (name: string): string[] =>
    others
      .filter(
        ({ file, names }) => installedPackageOf(file)?.name !== name && names.some((n) => n?.split("/")[0] === name),
      )
      .map(({ file }) => file);
  // Any of the project's files could be handed `z` by another.
  const zodUsers = others.filter(({ file }) => originOf(file) === "project").map(({ file }) => file);
  const texts = await Promise.all(
    [...zodUsers, ...importing("zod"), ...importing("keelson")].map((file) => readFile(file, "utf8").catch(() => "")),
  );
  const usesLocales = texts.some((text) => /\blocales\b/.test(text));
  const usesFastify = importing("fastify").length > 0;

  return {
    name: "unused",
    setup(build) {
      const empty = { path: "nothing", namespace: "unused" };
      build.onLoad({ filter: /^/, namespace: "unused" }, () => ({ contents: "export {}" }));
      build.onResolve({ filter: fastifyExtras }, ({ importer }) =>
        !usesFastify && installedPackageOf(importer)?.name === "fastify" ? empty : undefined,
      );
      build.onResolve({ filter: /\/locales\/index\.js$/ }, ({ importer }) =>
        !usesLocales && installedPackageOf(importer)?.name === "zod" ? empty : undefined,
      );
      // keelson's client takes only KubeConfig of client-node, whose generated API classes are 3 MB.
      build.onResolve({ filter: /^@kubernetes\/client-node$/ }, async ({ path, importer, kind, resolveDir }) => {
        if (originOf(importer) !== "keelson" || !/\/config\/client-node\.[jt]s$/.test(importer)) return undefined;
        return build.resolve(`${path}/dist/config.js`, { kind, resolveDir });
      });
      build.onResolve({ filter: /^\.\/.*\.js$/ }, ({ path, importer }) =>
        /\/@kubernetes\/client-node\/dist\/gen\//.test(importer)
          ? { path: join(dirname(importer), path), sideEffects: false }
          : undefined,
      );
    },
  };
}
