import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

/** Files that a command generates, by path from their directory. */
export type Files = ReadonlyMap<string, string>;

/** A file's text, or `undefined` if there is no such file. */
export async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

/** How a directory differs from the files that it should hold. */
export interface Difference {
  readonly changed: string[];
  /** Generated earlier, and no longer. */
  readonly obsolete: string[];
  /** In the way, and not generated. */
  readonly foreign: string[];
}

/** Compares `directory` with `files`. Generated files are those that begin with `header`, in `folders`. */
export async function compare(
  directory: string,
  files: Files,
  header: string,
  folders: readonly string[],
): Promise<Difference> {
  const difference: Difference = { changed: [], obsolete: [], foreign: [] };
  for (const [path, text] of files) {
    const present = await readIfPresent(join(directory, path));
    if (present?.replaceAll("\r\n", "\n") === text) continue;
    difference[present === undefined || present.startsWith(header) ? "changed" : "foreign"].push(path);
  }
  for (const folder of folders) {
    for (const entry of await readdir(join(directory, folder), { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (!entry.isFile() || files.has(path)) continue;
      if ((await readIfPresent(join(directory, path)))?.startsWith(header)) difference.obsolete.push(path);
    }
  }
  return difference;
}

/** Makes `directory` hold `files`. It writes nothing if that would replace a file that it did not generate. */
export async function update(
  directory: string,
  files: Files,
  { changed, obsolete, foreign }: Difference,
): Promise<void> {
  if (foreign.length > 0) {
    const paths = foreign.map((path) => join(directory, path)).join(", ");
    throw new Error(
      `Nothing was written, since this would replace what keelson did not generate: ${paths}. Choose another --out.`,
    );
  }
  for (const path of changed) {
    await mkdir(dirname(join(directory, path)), { recursive: true });
    await writeFile(join(directory, path), files.get(path)!);
  }
  for (const path of obsolete) await rm(join(directory, path));
}
