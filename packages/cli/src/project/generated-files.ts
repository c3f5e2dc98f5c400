import { isUtf8 } from "node:buffer";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { decodeText } from "@keelson/client";

/** Files that a command generates, by path from their directory. */
export type Files = ReadonlyMap<string, string>;

/** A file's text with LF for line ends, however it was saved, or `undefined` if there is no such file. */
export async function readIfPresent(path: string): Promise<string | undefined> {
  const bytes = await bytesIfPresent(path);
  return bytes && textOf(bytes);
}

async function textOf(bytes: Buffer): Promise<string> {
  return (await decodeText(bytes)).replaceAll("\r\n", "\n");
}

async function bytesIfPresent(path: string): Promise<Buffer | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    if (code !== "ENOTDIR" && code !== "EISDIR") throw error;
    const problem = code === "EISDIR" ? `${path} is a folder` : `a file is where ${path} needs a folder`;
    throw new Error(`Nothing was written, since ${problem}. Choose another --out.`, { cause: error });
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
    const bytes = await bytesIfPresent(join(directory, path));
    const present = bytes && (await textOf(bytes));
    // Helm and Node cannot read UTF-16, so such a file is written again.
    if (bytes && isUtf8(bytes) && (present === text || `${present}\n` === text)) continue;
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
