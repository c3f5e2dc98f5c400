import { createReadStream } from "node:fs";
import { FileError, parseYaml, readText } from "@keelson/client";
import { ConfigError } from "./errors.ts";
import type { Layer } from "./resolve.ts";
import { isPlainObject } from "./schema.ts";
import type { Path } from "./schema.ts";

/** The most that a ConfigMap can hold. */
const largestFile = 1024 * 1024;

const reasons: Readonly<Record<string, string>> = {
  ENOENT: "no such file",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
};

/** Reads a YAML or JSON file of settings. */
export async function readConfigFile(file: string): Promise<Layer> {
  return parseConfigDocument(await readConfigText(createReadStream(file), file), file);
}

/** The text of a document of settings. Errors name `source`. */
export async function readConfigText(
  stream: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  source: string,
): Promise<string> {
  const text = await readText(stream, largestFile).catch((error: NodeJS.ErrnoException) => {
    if (error instanceof FileError) throw located(error, source);
    throw new ConfigError(`${source}: cannot read the configuration: ${reasons[error.code ?? ""] ?? error.message}`);
  });
  if (text === undefined) throw new ConfigError(`${source}: a configuration file may hold at most 1 MiB`);
  return text;
}

/** Parses one YAML or JSON document of settings. Errors name `source` and the line. */
export function parseConfigDocument(text: string, source: string): Layer {
  try {
    const documents = [...parseYaml(text, { keysAsWritten: true, strict: true })];
    const [document, another] = documents.filter(({ value }) => value !== null);
    if (another) throw new FileError(another.line, "a second document begins here. Give only one");
    if (!document) return { path: [], value: {}, locate: () => source };
    if (!isPlainObject(document.value)) throw new FileError(document.line, 'expected settings, as in "key: value"');
    const locate = (path: Path): string => [source, document.placesOf(path).at(-1)?.line].filter(Boolean).join(":");
    return { path: [], value: document.value, locate };
  } catch (error) {
    throw error instanceof FileError ? located(error, source) : error;
  }
}

function located({ line, message }: FileError, source: string): ConfigError {
  return new ConfigError(`${source}:${line}: ${message}`);
}
