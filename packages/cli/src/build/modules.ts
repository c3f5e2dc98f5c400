// Reads and inspects each module once, however many passes a build takes.
import { readFile } from "node:fs/promises";
import { SourceMap } from "node:module";
import type { SourceMapPayload } from "node:module";
import { basename, join } from "node:path";
import { getLineInfo } from "acorn";
import type { AnyNode } from "acorn";
import { transform } from "esbuild";
import { inspect, isStrict, mayHaveNeeds } from "./inspect.ts";
import type { Inspection } from "./inspect.ts";
import { installedPackageOf, isWithin } from "./packages.ts";

/** The names of files that Node runs. */
export const codeFile = /\.[cm]?[jt]s$/;

/** Node keeps every import that is not marked as a type, and reads no tsconfig.json. */
export const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };

/** An inspected module. */
export interface Module extends Inspection {
  /** The line of its source that a node comes from. */
  lineOf(node: AnyNode): number;
}

/** Whose code a file is. A package that is linked from outside node_modules counts as the project's. */
export function originOf(file: string): "project" | "keelson" | "dependency" {
  const installed = installedPackageOf(file);
  if (installed) return installed.name === "keelson" ? "keelson" : "dependency";
  return isWithin(file, join(import.meta.dirname, "../../..")) ? "keelson" : "project";
}

/** The modules of one build. */
export class Modules {
  readonly #modules = new Map<string, Promise<Module | undefined>>();

  /** Gives nothing for a module that plainly needs nothing. Rejects if it cannot be parsed. */
  get(file: string): Promise<Module | undefined> {
    if (!this.#modules.has(file)) this.#modules.set(file, load(file));
    return this.#modules.get(file)!;
  }
}

async function load(file: string): Promise<Module | undefined> {
  const source = await readFile(file, "utf8");
  if (originOf(file) !== "project" && !mayHaveNeeds.test(source) && isStrict.test(source)) return undefined;
  if (!file.endsWith("ts")) return { ...inspect(source, file), lineOf: ({ start }) => getLineInfo(source, start).line };
  const options = {
    loader: "ts",
    target: "node22",
    sourcemap: "both",
    sourcefile: basename(file),
    tsconfigRaw,
  } as const;
  const { code, map } = await transform(source, options);
  return {
    ...inspect(code, file),
    lineOf({ start }) {
      const { line, column } = getLineInfo(code, start);
      const entry = new SourceMap(JSON.parse(map) as SourceMapPayload).findEntry(line - 1, column);
      return "originalLine" in entry ? entry.originalLine + 1 : line;
    },
  };
}
