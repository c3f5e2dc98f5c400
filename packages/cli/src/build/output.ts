// Writes a bundle. It replaces and removes only what an earlier build has listed as its own.
import {
  chmodSync,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";

/** One thing in a bundle. */
export type Item = { readonly text: string } | { readonly copy: string } | { readonly link: string } | "folder";

/** A bundle's items, by their path in it. */
export type Contents = ReadonlyMap<string, Item>;

const listing = ".keelson-build";

/** What is in `out`, parents first, and which of that a build wrote. Throws unless it is empty or holds a bundle. */
export function examine(out: string): { readonly present: string[]; readonly own: ReadonlySet<string> } {
  if (!existsSync(out)) return { present: [], own: new Set() };
  if (!statSync(out).isDirectory())
    throw new Error(`Nothing was written, since ${out} is a file. Choose another --out.`);
  if (readdirSync(out).length === 0) return { present: [], own: new Set() };
  let own: Set<string>;
  try {
    own = new Set(JSON.parse(readFileSync(join(out, listing), "utf8")) as string[]);
  } catch {
    throw new Error(
      `Nothing was written, since ${out} holds files that keelson build did not write. Choose a new or empty --out.`,
    );
  }
  // Links are not followed, so nothing outside can be reached, whatever the listing says.
  const below = (folder: string): string[] =>
    readdirSync(join(out, folder), { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      return entry.isDirectory() && own.has(path) ? [path, ...below(path)] : [path];
    });
  return { present: below("."), own };
}

/** Makes `out` hold `contents`. Files that others have put beside an earlier bundle stay. */
export function write(out: string, contents: Contents): void {
  const { present, own } = examine(out);
  const items = new Map(contents);
  for (const path of contents.keys()) {
    for (let folder = dirname(path); folder !== "."; folder = dirname(folder)) items.set(folder, "folder");
  }
  const isFolder = (path: string): boolean => lstatSync(join(out, path)).isDirectory();
  const inTheWay = present.filter((path) => items.has(path) && !own.has(path));
  if (inTheWay.length > 0) {
    const paths = inTheWay.map((path) => join(out, path)).join(", ");
    throw new Error(
      `Nothing was written, since keelson build did not write ${paths}. Move that, or choose another --out.`,
    );
  }

  mkdirSync(out, { recursive: true });
  const list = (paths: Iterable<string>): void =>
    writeFileSync(join(out, listing), JSON.stringify([...new Set(paths)]));
  // A build that is interrupted leaves nothing that the next would take for someone else's.
  list([...own, ...items.keys()]);
  for (const path of present.toReversed().filter((each) => own.has(each))) {
    if (!isFolder(path)) rmSync(join(out, path));
    else if (readdirSync(join(out, path)).length === 0) rmdirSync(join(out, path));
  }
  // main.js comes last, so that half a bundle does not start.
  for (const [path, item] of [...items].toSorted(([a], [b]) => Number(a === "main.js") - Number(b === "main.js"))) {
    const target = join(out, path);
    mkdirSync(item === "folder" ? target : dirname(target), { recursive: true });
    if (item === "folder") continue;
    if ("text" in item) writeFileSync(target, item.text);
    else if ("link" in item) symlinkSync(item.link, target);
    else {
      copyFileSync(item.copy, target);
      // An image runs as another user than the one who built it.
      chmodSync(target, statSync(item.copy).mode & 0o100 ? 0o755 : 0o644);
    }
  }
  list(items.keys());
}
