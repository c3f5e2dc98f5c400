import type { DownloadProgress } from "../../packages/controlplane/src/index.ts";

/** Says on stderr that a download has begun. */
export function announce({ name, from, bytes }: DownloadProgress): void {
  if (bytes === 0) console.error(`keelson: fetching ${name} from ${from}`);
}
