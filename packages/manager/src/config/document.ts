import { createReadStream } from "node:fs";
import type { Document, Node } from "yaml";
import { Unquoted } from "./conform.ts";
import { ConfigError } from "./errors.ts";
import type { Layer } from "./resolve.ts";
import { isPlainObject } from "./schema.ts";
import type { Path } from "./schema.ts";

/** The most that a ConfigMap can hold. */
const largestFile = 1024 * 1024;

/** Causes that the parser's own message would not lead anyone to. */
const slips: readonly [line: RegExp, cause: string][] = [
  [/^\s*```/, "take out the Markdown fence"],
  [/^\s*\/[/*]/, "a comment begins with #"],
  [/\u00a0/, "this line has a no-break space, as text copied from a web page may"],
];

/** Reads a YAML or JSON file of settings. */
export async function readConfigFile(file: string): Promise<Layer> {
  const bytes = await readBytes(file);
  const [first, second] = bytes;
  // Windows PowerShell writes UTF-16.
  const littleEndian = (first === 0xff && second === 0xfe) || second === 0;
  const bigEndian = (first === 0xfe && second === 0xff) || first === 0;
  const encoding = littleEndian ? "utf-16le" : bigEndian ? "utf-16be" : "utf-8";
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const line = new TextDecoder(encoding).decode(bytes).split("\uFFFD")[0]!.split("\n").length;
    throw new ConfigError(`${file}:${line}: this is not UTF-8 text. Save the file as UTF-8`);
  }
  return parseConfigDocument(text, file);
}

async function readBytes(file: string): Promise<Buffer> {
  let bytes: Buffer;
  try {
    bytes = Buffer.concat(await Array.fromAsync<Buffer>(createReadStream(file, { end: largestFile })));
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    const reasons: Record<string, string> = {
      ENOENT: "no such file",
      EISDIR: "it is a folder",
      EACCES: "permission denied",
    };
    throw new ConfigError(`${file}: cannot read the configuration: ${reasons[code] ?? message}`);
  }
  if (bytes.length > largestFile) throw new ConfigError(`${file}: a configuration file may hold at most 1 MiB`);
  return bytes;
}

/** Parses one YAML or JSON document of settings. Errors name `source` and the line. */
export async function parseConfigDocument(text: string, source: string): Promise<Layer> {
  const yaml = await import("yaml");
  const lineCounter = new yaml.LineCounter();
  const at = (offset = 0): string => `${source}:${Math.max(1, lineCounter.linePos(offset).line)}`;
  // yaml's own check for repeated keys takes quadratic time.
  const options = { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false, logLevel: "silent" } as const;
  const lines = text.replace(/\r\n?/g, "\n");
  const documents: Document[] = yaml.parseAllDocuments(lines, options);
  const [error] = documents.flatMap((each) => [...each.errors, ...each.warnings]);
  if (error) {
    const line = lines.slice(lineCounter.lineStarts[lineCounter.linePos(error.pos[0]).line - 1]).split("\n", 1)[0]!;
    const why = slips.find(([pattern]) => pattern.test(line))?.[1] ?? error.message.split(": ")[0]!.slice(0, 200);
    throw new ConfigError(`${at(error.pos[0])}: not valid YAML or JSON: ${why}`);
  }
  const [document, another] = documents.filter(({ contents }) => !(yaml.isScalar(contents) && contents.value === null));
  if (another) throw new ConfigError(`${at(another.range?.[0])}: a second document begins here. Give only one`);
  if (!document?.contents) return { path: [], value: {}, locate: () => source };

  const keyOf = (key: unknown): string => String(yaml.isScalar(key) ? (key.source ?? key.value) : key);
  const anchors = new Set<string | undefined>();
  yaml.visit(document, {
    Value: (_, node) => void anchors.add(node.anchor),
    Alias(_, node) {
      if (anchors.has(node.source)) return;
      throw new ConfigError(
        `${at(node.range?.[0])}: text that begins with * needs quotes, unless it is an anchor's name`,
      );
    },
  });
  yaml.visit(document, {
    Map(_, { items }) {
      const seen = new Set<string>();
      for (const { key } of items) {
        const name = keyOf(key);
        if (seen.has(name) && name !== "<<") {
          throw new ConfigError(`${at((key as Node | null)?.range?.[0])}: ${name}: this key is given twice`);
        }
        seen.add(name);
      }
    },
    Scalar(role, node) {
      if (typeof node.value !== "number" && typeof node.value !== "boolean") return;
      node.value = role === "key" ? node.source : new Unquoted(node.value, node.source ?? String(node.value));
    },
  });

  let value: unknown;
  try {
    value = document.toJS();
    // An alias can lead back to what holds it.
    JSON.stringify(value);
  } catch (cause) {
    throw new ConfigError(`${source}: cannot follow its aliases: ${(cause as Error).message.split("\n")[0]}`);
  }
  if (!isPlainObject(value)) {
    throw new ConfigError(`${at(document.contents.range?.[0])}: expected settings, as in "key: value"`);
  }

  const locate = (path: Path): string => {
    let node: unknown = document.contents;
    let offset: number | undefined;
    for (const step of path) {
      if (yaml.isAlias(node)) node = node.resolve(document);
      const pair = yaml.isMap(node) ? node.items.find(({ key }) => keyOf(key) === String(step)) : undefined;
      node = yaml.isSeq(node) ? node.items[Number(step)] : pair?.value;
      offset = ((pair?.key ?? node) as Node | undefined)?.range?.[0] ?? offset;
    }
    return offset === undefined ? source : at(offset);
  };
  return { path: [], value, locate };
}
