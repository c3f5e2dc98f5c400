import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import * as builtIns from "@keelson/api/kinds";
import { importedHeader } from "@keelson/manifests";
import { suggestion, UsageError } from "../command.ts";
import { kebab } from "./names.ts";

/** A kind that a project can use. */
export interface FoundKind {
  /** The name that it is exported under. */
  readonly Kind: string;
  /** The file that defines it. Absent for a built-in kind. */
  readonly path?: string;
  /** Whether its status has the standard conditions. */
  readonly hasConditions: boolean;
  readonly hasSample: boolean;
}

/** A project's TypeScript files under `src`, read as text: they need not compile, nor their dependencies be installed. */
export class Sources {
  readonly #directory: string;
  readonly #files: ReadonlyMap<string, string>;

  constructor(directory: string) {
    this.#directory = directory;
    const entries = readdirSync(join(directory, "src"), { recursive: true, withFileTypes: true });
    const paths = entries
      .filter((entry) => entry.isFile() && entry.name.endsWith(".ts"))
      .map((entry) => join(entry.parentPath, entry.name));
    this.#files = new Map(paths.toSorted().map((path) => [relative(directory, path), sourceOf(path)]));
  }

  /** The text of a file, by its path in the project. */
  textOf(path: string): string {
    return this.#files.get(path) ?? "";
  }

  /** The first file that has `pattern`, and the pattern's first group there. */
  find(pattern: RegExp): { path: string; text: string; value?: string } | undefined {
    for (const [path, text] of this.#files) {
      const match = pattern.exec(text);
      if (match) return { path, text, value: match[1] };
    }
    return undefined;
  }

  /** The kinds that the project defines or has imported. */
  get kinds(): FoundKind[] {
    const defined = /^export const (\w+)\b[^=]*=\s*(defineKind)\b/gm;
    const imported = /^export const (\w+) = (\{)/gm;
    return [...this.#files].flatMap(([path, text]) =>
      [...text.matchAll(text.trimStart().startsWith(importedHeader.trim()) ? imported : defined)].map(
        ({ 1: Kind, 2: maker, index }) => {
          const [definition = ""] = text.slice(index + 1).split(/^export /m);
          return {
            Kind: Kind!,
            path,
            hasConditions: maker === "defineKind" && !/\bkstatus:\s*false/.test(definition),
            hasSample: existsSync(join(this.#directory, "samples", `${kebab(Kind!)}.yaml`)),
          };
        },
      ),
    );
  }

  /** One of the project's kinds, or else a built-in one. */
  kind(name: string): FoundKind {
    const standard = Object.keys(builtIns).map((Kind) => ({
      Kind,
      hasConditions: false,
      hasSample: false,
    }));
    const all = [...this.kinds, ...standard];
    const found = all.find(({ Kind }) => Kind === name);
    if (found) return found;
    const advice =
      suggestion(
        name,
        all.map(({ Kind }) => Kind),
      ) || " Make it with keelson add api, or keelson import.";
    throw new UsageError(`${JSON.stringify(name)} is neither a kind under src nor a built-in one.${advice}`);
  }
}

function sourceOf(path: string): string {
  const text = readFileSync(path, "utf8");
  // UTF-16 has a zero byte in each ASCII character, and a byte order mark that is not UTF-8.
  if (text.startsWith("\uFFFD") && text.includes("\0")) checkUtf8(path);
  return text;
}

/** Throws for a file that would lose characters if it were read and written again. */
export function checkUtf8(path: string): void {
  if (isUtf8(readFileSync(path))) return;
  throw new Error(`Nothing was written, since ${path} is not UTF-8 text, which Node takes it for. Save it as UTF-8.`);
}

/** What the file `from` writes to import `kind`, as it stands between double quotes. */
export function specifierOf({ path }: Pick<FoundKind, "path">, from: string): string {
  if (path === undefined) return "keelson/kinds";
  const way = relative(dirname(from), path);
  return JSON.stringify(way.startsWith("../") ? way : `./${way}`).slice(1, -1);
}
