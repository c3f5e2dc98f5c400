// Reads files as kubectl does: bytes to text (`text.ts`), text to values (`yaml.ts`, `scalar.ts`), and here values to
// objects. Settings and kubeconfigs share the first two steps. An error names the file and line, and quotes no value.
import { createReadStream, existsSync } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isFields, type InputOf, type Kind, type KubeInput, type UntypedInput } from "@keelson/api";
import { isFloatKeyword, type ExactInteger } from "../codec/json/crd-numbers.ts";
import { tryParse } from "../codec/json/parse.ts";
import { parseJson, plain, type ValuePath } from "./scalar.ts";
import { FileError, readText } from "./text.ts";
import { parseYaml, type YamlDocument } from "./yaml.ts";

const maxFileSize = 32 * 2 ** 20;

/** One object of a file. */
type Manifest = UntypedInput & { readonly apiVersion: string; readonly kind: string };

/**
 * The objects in YAML or JSON text, read as kubectl reads them: any number of documents, a `List` as its items, and
 * YAML 1.1's booleans and octals. Errors name `source` and the document, and never quote the text.
 */
export function parseManifests(text: string, source: string): Manifest[] {
  if (text.length > maxFileSize) throw tooLarge(source);
  if (text.includes("\0")) throw new Error(`${source} is not YAML or JSON text.`);
  return documentsOf(text, source).flatMap((value, at) =>
    value === null ? [] : objectsOf(value, `${source}, document ${at + 1}`),
  );
}

/** The objects in a file of up to 32 MiB, or in the `.yaml`, `.yml` and `.json` files directly in a folder, by name. */
export function readManifests(path: string): Promise<Manifest[]>;
/** The same, where every object must be a named one of `kind` that fits its schema. */
export function readManifests<K extends Kind>(
  path: string,
  kind: K,
): Promise<(InputOf<K> & { readonly metadata: { readonly name: string } })[]>;
export async function readManifests(path: string, kind?: Kind): Promise<KubeInput[]> {
  const objects = await readPath(path);
  for (const [at, object] of objects.entries()) {
    const problem = kind && problemWith(object, kind);
    if (problem) throw new Error(`${path}, object ${at + 1} (${object.metadata?.name ?? "unnamed"}): ${problem}.`);
  }
  return objects;
}

function problemWith(object: Manifest, kind: Kind): string | undefined {
  if (object.apiVersion !== kind.apiVersion || object.kind !== kind.kind) {
    return `expected ${kind.apiVersion} ${kind.kind}, not ${object.apiVersion} ${object.kind}`;
  }
  if (!object.metadata?.name) return "it needs metadata.name";
  return kind
    .check?.(object)
    .map(({ field, message }) => `${field}: ${message}`)
    .join("; ");
}

async function readPath(path: string): Promise<Manifest[]> {
  const read = async (file: string): Promise<Manifest[]> =>
    parseManifests(await readManifestText(createReadStream(file), file), file);
  if (!(await stat(path)).isDirectory()) return read(path);
  const files: Manifest[][] = [];
  for await (const file of manifestFiles(path, false)) files.push(await read(file));
  if (files.length > 0) return files.flat();
  for await (const file of manifestFiles(path, true)) {
    throw new Error(
      `${path} has manifests only in its subfolders, which are not read. Name one, such as ${dirname(file)}.`,
    );
  }
  return [];
}

/** The YAML and JSON files of a folder, by name, but for hidden ones and kustomize's own. */
export async function* manifestFiles(
  folder: string,
  recursive: boolean,
  visited = new Set<string>(),
): AsyncGenerator<string> {
  // A link may lead back to a folder above it.
  const real = await realpath(folder);
  if (visited.has(real)) return;
  visited.add(real);
  for (const name of (await readdir(folder)).sort()) {
    if (/^(\.|node_modules$|kustom(ization|izeconfig)\.ya?ml$)/.test(name)) continue;
    const path = join(folder, name);
    if (/\.(ya?ml|json)$/i.test(name) && (await stat(path)).isFile()) yield path;
    else if (recursive && existsSync(`${path}/`)) yield* manifestFiles(path, true, visited);
  }
}

/** The text of a file or a pipe, for `parseManifests`. */
export async function readManifestText(stream: AsyncIterable<Uint8Array>, source: string): Promise<string> {
  const text = await readText(stream, maxFileSize).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code === "EISDIR") throw new Error(`${source} is a folder. Name a file.`);
    throw error instanceof FileError ? new Error(`${source}, line ${error.line}: ${error.message}.`) : error;
  });
  if (text === undefined) throw tooLarge(source);
  return text;
}

function documentsOf(text: string, source: string): unknown[] {
  const documents: unknown[] = [];
  try {
    if (/^\s*[{[]/.test(text)) {
      // As for kubectl, JSON may be one object after another, as jq writes them.
      const parts = text.trim().split(/(?<=\})\s*\n\uFEFF?(?=\{)/);
      const values = parts.map((part) => (/\d{16}/.test(part) ? toJson(parseJson(part)) : tryParse(part)));
      if (!values.includes(undefined)) return values;
    }
    for (const document of parseYaml(text)) documents.push(toJson(document.value, document));
    return documents;
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    throw new Error(`${source}, document ${documents.length + 1}, line ${error.line}: ${error.message}.`);
  }
}

/** A parsed document as JSON. */
function toJson(value: unknown, document?: YamlDocument): unknown {
  return plain(value, (scalar, path) => {
    if (typeof scalar.value === "boolean") return scalar.value;
    if (!Number.isFinite(scalar.value)) {
      throw new FileError(document?.placesOf(path).at(-1)?.line ?? 1, "JSON cannot hold this number. Quote it");
    }
    const digits = scalar.largeInteger?.toString();
    return digits && needsDigits(value, path) ? ({ rawJSON: digits } satisfies ExactInteger) : scalar.value;
  });
}

/** Whether `path` leads into a CRD's schema, to a number of which the server keeps every digit. */
function needsDigits(document: unknown, path: ValuePath): boolean {
  const schema = path.indexOf("openAPIV3Schema");
  if (schema < 4 || isFloatKeyword(path.at(-1))) return false;
  // Above the schema are spec, versions, a position and schema.
  const object = path.slice(0, schema - 4).reduce((part, step) => (part as Record<string, unknown>)[step], document);
  return isFields(object) && object.kind === "CustomResourceDefinition";
}

function objectsOf(value: unknown, where: string): Manifest[] {
  if (Array.isArray(value)) return value.flatMap((item, at) => objectsOf(item, `${where}, item ${at + 1}`));
  if (typeof value !== "object" || value === null) throw new Error(`${where} is not a Kubernetes object.`);
  const { apiVersion, kind, items } = value as Record<string, unknown>;
  if (typeof kind !== "string" || !kind) throw new Error(`${where} has no kind, so it is not a Kubernetes object.`);
  if (kind === "List" || (kind.endsWith("List") && Array.isArray(items))) {
    // The server leaves these two out of the items of a typed list.
    const implied = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -4) };
    if (!Array.isArray(items ?? [])) throw new Error(`${where} is a List whose items are not a list.`);
    return objectsOf(
      ((items ?? []) as object[]).map((item) => ({ ...implied, ...item })),
      where,
    );
  }
  if (typeof apiVersion !== "string" || !apiVersion) throw new Error(`${where} has no apiVersion.`);
  return [value as Manifest];
}

function tooLarge(source: string): Error {
  return new RangeError(`${source} is larger than 32 MiB. Split it into several files.`);
}
