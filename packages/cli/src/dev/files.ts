import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Hidden files, dependencies, and what editors keep beside the file that they edit. */
const ignored = /^[.#]|^node_modules$|~$|\.(?:sw[a-p]|tmp)$|^\d+$/;

/** A text that changes whenever a file under one of `paths` does. */
export async function fingerprint(paths: readonly string[]): Promise<string> {
  const parts = await Promise.all(
    paths.map(async (path) => {
      const stats = await stat(path).catch(() => undefined);
      if (!stats?.isDirectory()) return stats ? `${path} ${stats.ino} ${stats.size} ${stats.mtimeMs}\n` : "";
      const names = await readdir(path).catch(() => []);
      return fingerprint(names.filter((name) => !ignored.test(name)).map((name) => join(path, name)));
    }),
  );
  return parts.join("");
}

/**
 * Waits until the files differ from `known` and have come to rest, and gives their new fingerprint. It polls, which
 * also works for editors that replace a file, and on the mounts of containers and WSL.
 */
export async function nextChange(paths: readonly string[], known: string, signal: AbortSignal): Promise<string> {
  for (let last = known; ;) {
    await sleep(last === known ? 150 : 30, undefined, { signal });
    const now = await fingerprint(paths);
    if (now !== known && now === last) return now;
    last = now;
  }
}
