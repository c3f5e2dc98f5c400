import { isUtf8 } from "node:buffer";

/** A file that cannot be read as it is. The message never quotes a value, since files hold credentials. */
export class FileError extends Error {
  readonly line: number;

  constructor(line: number, problem: string) {
    super(problem);
    this.line = line;
  }
}

/** Bytes as text: UTF-8, or what a byte order mark says. What is not valid becomes U+FFFD. */
export async function decodeText(bytes: Uint8Array): Promise<string> {
  // Loaded on first use: most operators read no such file.
  const { legacyHookDecode } = await import("@exodus/bytes/encoding-lite.js");
  return legacyHookDecode(bytes);
}

/**
 * The text of a file or a pipe. Gives `undefined` as soon as there are more than `limit` bytes, and throws a
 * `FileError` where a character would be lost.
 */
export async function readText(
  stream: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  limit = Infinity,
): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > limit) return undefined;
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const text = await decodeText(bytes);
  const lost = text.search(isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (lost < 0) return text;
  const line = text.slice(0, lost).split(/\r\n?|\n/).length;
  throw new FileError(line, "this is not UTF-8 text, nor UTF-16 with a byte order mark. Save the file as UTF-8");
}
