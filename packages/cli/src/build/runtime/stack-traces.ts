// Runs in the bundle, from `lib/`, and makes its stack traces name the sources.
//
// Node's own support parses every source map as its module loads, and keeps it. This reads a map only when a stack is
// printed that has a new place in it, and keeps only that place.
import { readFileSync } from "node:fs";

const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** Installs the mapping for this thread. */
export function mapStackTraces(): void {
  const lib = new URL(".", import.meta.url).href;
  const frame = new RegExp(`${lib.replaceAll(/\W/g, "\\$&")}([^/:\\s]+\\.js):(\\d+):(\\d+)`, "g");
  const known = new Map<string, string>();
  const format = Error.prepareStackTrace.bind(Error);
  Error.prepareStackTrace = (error, sites) => {
    const stack = String(format(error, sites));
    const fresh = [...stack.matchAll(frame)].filter(([place]) => !known.has(place));
    for (const [chunk, frames] of Map.groupBy(fresh, (match) => match[1]!)) {
      const places = frames.map(([text, , line, column]) => ({
        text,
        line: Number(line) - 1,
        column: Number(column) - 1,
      }));
      for (const { text } of places) known.set(text, text);
      try {
        lookUp(readFileSync(new URL(`${chunk}.map`, lib), "utf8"), places, known);
      } catch {
        // The maps may be left out of an image.
      }
    }
    return stack.replaceAll(frame, (place) => known.get(place)!);
  };
}

/** Finds the source of each place, in one pass over the mappings. */
function lookUp(
  map: string,
  places: readonly { text: string; line: number; column: number }[],
  found: Map<string, string>,
): void {
  const { sources, mappings } = JSON.parse(map) as { sources: string[]; mappings: string };
  const values = Uint8Array.from({ length: 128 }, (_, code) => digits.indexOf(String.fromCharCode(code)));
  const byLine = Map.groupBy(places, ({ line }) => line);
  const last = Math.max(...byLine.keys());
  // The generated column, the source, its line and column, and a name. Each is written as a difference.
  const fields = [0, 0, 0, 0, 0];
  let [line, field, value, shift] = [0, 0, 0, 0];
  let wanted = byLine.get(0);
  for (let at = 0; at <= mappings.length && line <= last; at++) {
    const char = mappings[at] ?? ";";
    if (char !== "," && char !== ";") {
      const digit = values[mappings.charCodeAt(at)]!;
      value |= (digit & 31) << shift;
      shift += 5;
      if (digit & 32) continue;
      fields[field++]! += value & 1 ? -(value >>> 1) : value >>> 1;
      value = shift = 0;
      continue;
    }
    if (wanted && field >= 4) {
      const source = `${sources[fields[1]!]}:${fields[2]! + 1}:${fields[3]! + 1}`;
      for (const { text, column } of wanted) if (column >= fields[0]!) found.set(text, source);
    }
    field = 0;
    if (char === ";") {
      fields[0] = 0;
      wanted = byLine.get(++line);
    }
  }
}
