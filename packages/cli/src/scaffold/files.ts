import { lstatSync, readFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

/** New files, by their path in the project. */
export type NewFiles = Readonly<Record<string, string | Uint8Array>>;

/** `templates/NAME.tmpl`, with each `{{key}}` replaced. The values are checked names, or code made from them. */
export function render(name: string, values: Readonly<Record<string, string>> = {}): string {
  const template = readFileSync(new URL(`../../templates/${name}.tmpl`, import.meta.url), "utf8");
  return template.replaceAll(/\{\{(\w+)\}\}/g, (_match, key: string) => {
    if (values[key] === undefined) throw new Error(`The template ${name} needs a value for ${key}.`);
    return values[key];
  });
}

/** Throws if any of `paths` is taken, or has a file where it needs a folder. */
export function checkFree(directory: string, paths: readonly string[], advice: string): void {
  const blocker = (path: string): string[] => {
    try {
      return lstatSync(path, { throwIfNoEntry: false }) ? [path] : blockedFolder(dirname(path));
    } catch {
      return blockedFolder(dirname(path));
    }
  };
  const taken = new Set(paths.flatMap((path) => blocker(join(directory, path))));
  if (taken.size > 0)
    throw new Error(`Nothing was written, since that would replace ${[...taken].join(", ")}. ${advice}`);
}

function blockedFolder(path: string): string[] {
  try {
    return lstatSync(path).isFile() ? [path] : [];
  } catch {
    return dirname(path) === path ? [] : blockedFolder(dirname(path));
  }
}

/** Writes files that do not exist yet. */
export async function create(directory: string, files: NewFiles): Promise<void> {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(directory, path)), { recursive: true });
    await writeFile(join(directory, path), content, { flag: "wx" });
  }
}
