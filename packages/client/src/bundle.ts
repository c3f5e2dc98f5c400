import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import type * as Yaml from "yaml";
import type { InputOf, Kind, KubeInput, UntypedInput } from "../../api/src/index.ts";

const largestFile = 32 * 2 ** 20;

/** One object of a bundle. */
type Manifest = UntypedInput & { readonly apiVersion: string; readonly kind: string };

/**
 * The objects in YAML or JSON text, read as kubectl reads them: any number of documents, a `List` as its items, and
 * YAML 1.1's booleans and octals. Errors name `source` and the document, and never quote the text.
 */
export function parseManifests(text: string, source: string): Manifest[] {
  if (text.length > largestFile) throw tooLarge(source);
  if (text.includes("\0")) throw new Error(`${source} is not YAML or JSON text.`);
  return documentsOf(text.replace(/(^|\n)\uFEFF/g, "$1"), source).flatMap((value, at) =>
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
  if (!(await stat(path)).isDirectory()) return readFile(path);
  const files: Manifest[][] = [];
  for (const name of (await readdir(path)).sort()) {
    if (!/^[^.].*\.(ya?ml|json)$/i.test(name) || /^kustomization\.ya?ml$/.test(name)) continue;
    if ((await stat(join(path, name))).isFile()) files.push(await readFile(join(path, name)));
  }
  return files.flat();
}

async function readFile(path: string): Promise<Manifest[]> {
  const bytes = await buffer(createReadStream(path, { end: largestFile }));
  if (bytes.length > largestFile) throw tooLarge(path);
  const mark = bytes.subarray(0, 2).toString("hex");
  const encoding = /^(fffe|..00)$/.test(mark) ? "utf-16le" : /^(feff|00..)$/.test(mark) ? "utf-16be" : "utf-8";
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${path} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.`);
  }
  return parseManifests(text, path);
}

function documentsOf(text: string, source: string): unknown[] {
  if (/^\s*[{[]/.test(text)) {
    try {
      // jq writes one object after another, each starting a line.
      return text
        .trim()
        .split(/(?<=\})\r?\n(?=\{)/)
        .map((part): unknown => JSON.parse(part));
    } catch {
      // Perhaps YAML's flow style. If not, the YAML parser gives the line.
    }
  }
  // Loaded on first use: most operators read no YAML.
  const yaml = createRequire(import.meta.url)("yaml") as typeof Yaml;
  const lineCounter = new yaml.LineCounter();
  const options = { schema: "failsafe", merge: true, lineCounter, prettyErrors: false, logLevel: "silent" } as const;
  return yaml.parseAllDocuments(text.replace(/\r\n?/g, "\n"), options).map((document, at) => {
    const fail = (offset: number | undefined, why: string): never => {
      const line = offset === undefined ? "" : `, line ${lineCounter.linePos(offset).line}`;
      throw new Error(`${source}, document ${at + 1}${line}: ${why}.`);
    };
    const [error] = document.errors;
    if (error) fail(error.pos[0], `not valid YAML (${error.code.toLowerCase().replaceAll("_", " ")})`);
    yaml.visit(document, {
      Scalar(_key, node) {
        const typed = node.tag ? /:(bool|int|float|null)$/.test(node.tag) : node.type === "PLAIN";
        if (!typed || typeof node.value !== "string") return;
        node.value = resolveScalar(node.value);
        if (typeof node.value === "number" && !Number.isFinite(node.value)) {
          fail(node.range?.[0], "JSON cannot hold this number. Quote it");
        }
      },
    });
    try {
      return JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 10_000 }) ?? null)) as unknown;
    } catch {
      return fail(undefined, "an alias is undefined, contains itself or expands too far");
    }
  });
}

/** Unquoted text as Go's YAML reads it. Unlike in YAML 1.1 proper, `12:30` and dates stay strings. */
function resolveScalar(text: string): unknown {
  if (/^(|~|null|Null|NULL)$/.test(text)) return null;
  if (/^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/.test(text)) return true;
  if (/^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/.test(text)) return false;
  if (/^([+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(text)) return NaN;
  if (!/^[-+.\d]/.test(text)) return text;
  const digits = text
    .replaceAll("_", "")
    .replace(/^[+-]/, "")
    .replace(/^0(?=[0-7]+$)/, "0o");
  if (!/^(0x[\da-f]{1,16}|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[+-]?\d+)?)$/i.test(digits)) return text;
  const size = Number(digits);
  return !Number.isFinite(size) ? text : text.startsWith("-") ? 0 - size : size;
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
