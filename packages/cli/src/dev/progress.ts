import type { DownloadProgress } from "@keelson/controlplane";

/** Prints a line of keelson's own, among those of the operator. */
export function say(message: string): void {
  console.error(`keelson: ${message}`);
}

/** Shows downloads: on a terminal as one line that grows, elsewhere as a line for every tenth. */
export function progressReporter(
  output: { write(text: string): unknown; isTTY?: boolean } = process.stderr,
): (progress: DownloadProgress) => void {
  let shown = 0;
  return ({ name, from, bytes, totalBytes }) => {
    if (bytes === 0) {
      shown = 0;
      output.write(`keelson: fetching ${name} from ${from}\n`);
      return;
    }
    const megabytes = Math.floor(bytes / 1e6);
    const percent = totalBytes ? Math.floor((100 * bytes) / totalBytes) : undefined;
    const step = Math.floor((percent ?? megabytes) / (output.isTTY ? 1 : 10));
    if (step === shown) return;
    shown = step;
    const line = `keelson: ${name}: ${megabytes} MB${percent === undefined ? "" : ` (${percent}%)`}`;
    output.write(output.isTTY && percent !== 100 ? `${line}\r` : `${line}\n`);
  };
}
