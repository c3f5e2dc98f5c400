// The one reading of YAML, which is kubectl's. The library gives the syntax tree, and this gives it meaning.
import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { deepEqual, isFields } from "@keelson/api";
import { plain, resolveScalar, Unquoted, type ValuePath } from "./scalar.ts";
import { FileError } from "./text.ts";

const maxDepth = 1000;
/** How much aliases may add to a file, in characters. A value counts as 32 more than its text. */
const maxAliasedSize = 2 ** 26;

/** Causes that the parser's own message would not lead anyone to, by what the line holds. */
const commonMistakes: readonly [line: RegExp, cause: string][] = [
  [/^\s*```/, "take out the Markdown fence"],
  [/^\s*\/[/*]/, "a comment begins with #"],
  [/\u00a0/, "this line has a no-break space, as text copied from a web page may"],
  [/^(<{7}|={7}|>{7})( |$)/, "this line marks a merge conflict"],
  [/(^|[:-] )\s*\{\{/, "this line is a template. Render it first"],
];

/** Options of `parseYaml`. */
export interface YamlOptions {
  /** Keep the spelling of keys. Otherwise `on` is the key `"true"`, as for kubectl. */
  readonly keysAsWritten?: boolean;
  /** Refuse what kubectl drops in silence: the earlier value of a repeated key, and a tag that it does not know. */
  readonly strict?: boolean;
}

/** Where an entry of a mapping or a list is written. Offsets count a line's end as one character. */
export interface Place {
  readonly line: number;
  /** Where its key begins. */
  readonly start: number;
  /** Where its value begins and ends: at the anchor, if it is an alias. */
  readonly value: readonly [start: number, end: number];
  /** Whether it is between brackets or braces. */
  readonly flow: boolean;
}

/** One document of a YAML stream. */
export interface YamlDocument {
  /** JSON, but for each number and boolean being an `Unquoted`. An alias shares its anchor's value. */
  readonly value: unknown;
  readonly line: number;
  /** The place of each step of `path`, as far as the document has it. */
  placesOf(path: ValuePath): Place[];
}

/** The documents of YAML text. A mistake is a `FileError`, thrown when its document is reached. */
export function* parseYaml(given: string, options: YamlOptions = {}): Generator<YamlDocument, undefined> {
  // Loaded on first use: most operators read no YAML.
  const yaml = createRequire(import.meta.url)("yaml") as typeof Yaml;
  // Files that were joined by `cat` keep their byte order marks.
  const text = given.replace(/\r\n?/g, "\n").replace(/(^|\n)\uFEFF/g, "$1");
  const lineCounter = new yaml.LineCounter();
  const reader = new YamlReader(yaml, lineCounter, options);
  const syntax = { schema: "failsafe", uniqueKeys: false, prettyErrors: false, logLevel: "silent" } as const;
  for (const document of yaml.parseAllDocuments(text, { ...syntax, lineCounter })) {
    const [error] = document.errors;
    if (error) {
      const line = reader.lineAt(isOpenQuote(error) ? quoteBefore(error.pos[0], document, yaml) : error.pos[0]);
      const written = text.slice(lineCounter.lineStarts[line - 1]).split("\n", 1)[0]!;
      throw new FileError(line, `not valid YAML or JSON: ${causeOf(error, written)}`);
    }
    yield reader.read(document);
  }
}

function isOpenQuote({ code, message }: Yaml.YAMLError): boolean {
  return code === "MISSING_CHAR" && /closing .quote/.test(message);
}

/** The parser points at where it gave up on quoted text, which can be far from where that begins. */
function quoteBefore(end: number, document: Yaml.Document, yaml: typeof Yaml): number {
  let start = end;
  yaml.visit(document, {
    Scalar(_, { type, range }) {
      if (type?.startsWith("QUOTE") && range?.[1] === end) start = range[0];
    },
  });
  return start;
}

function causeOf(error: Yaml.YAMLError, line: string): string {
  const { code, message } = error;
  if (isOpenQuote(error)) {
    return "quoted text begins here and is not closed, or continues on a line that is not indented further than its key. Close it, or indent those lines";
  }
  if (code === "BAD_DQ_ESCAPE") return "in double quotes a backslash begins an escape. Use single quotes";
  // What follows a colon quotes the file.
  return commonMistakes.find(([pattern]) => pattern.test(line))?.[1] ?? message.split(": ")[0]!.slice(0, 200);
}

type Node = Yaml.ParsedNode | null;

interface Anchor {
  readonly node: Yaml.ParsedNode;
  /** Absent while its own value is being read. */
  read?: { readonly value: unknown; readonly size: number };
}

/** Turns syntax trees into values. The library's own `toJS` differs from Go in keys and merges, and knows no places. */
class YamlReader {
  readonly #yaml: typeof Yaml;
  readonly #lines: Yaml.LineCounter;
  readonly #options: YamlOptions;
  readonly #anchors = new Map<string, Anchor>();
  readonly #places = new WeakMap<object, Map<string, Place>>();
  #size = 0;
  #aliased = 0;

  constructor(yaml: typeof Yaml, lines: Yaml.LineCounter, options: YamlOptions) {
    this.#yaml = yaml;
    this.#lines = lines;
    this.#options = options;
  }

  lineAt(offset: number): number {
    return Math.max(1, this.#lines.linePos(offset).line);
  }

  read({ contents, range }: Yaml.Document.Parsed): YamlDocument {
    this.#anchors.clear();
    const value = this.#value(contents, 0);
    const placesOf = (path: ValuePath): Place[] => {
      const places: Place[] = [];
      let part = value;
      for (const step of path) {
        const place = this.#places.get(part as object)?.get(String(step));
        if (!place) break;
        places.push(place);
        part = (part as Record<string, unknown>)[step];
      }
      return places;
    };
    return { value, line: this.lineAt(range[0]), placesOf };
  }

  #error(node: Yaml.ParsedNode, problem: string): FileError {
    return new FileError(this.lineAt(node.range[0]), problem);
  }

  #value(node: Node, depth: number): unknown {
    if (!node) return null;
    const yaml = this.#yaml;
    if (yaml.isAlias(node)) return this.#alias(node);
    if (depth > maxDepth) throw this.#error(node, `this is nested more than ${maxDepth} deep`);
    if (
      this.#options.strict &&
      node.tag &&
      !/^(!|.*:(str|int|float|bool|null|binary|timestamp|map|seq))$/.test(node.tag)
    ) {
      throw this.#error(node, "text that begins with ! needs quotes, or it is taken for a tag");
    }
    const anchor: Anchor = { node };
    if (node.anchor) this.#anchors.set(node.anchor, anchor);
    const before = this.#size;
    this.#size += 32;
    const value = yaml.isScalar(node)
      ? this.#scalar(node)
      : yaml.isSeq(node)
        ? this.#list(node, depth + 1)
        : this.#mapping(node, depth + 1);
    anchor.read = { value, size: this.#size - before };
    return value;
  }

  #alias(node: Yaml.Alias.Parsed): unknown {
    const anchor = this.#anchors.get(node.source);
    if (!anchor) throw this.#error(node, "text that begins with * needs quotes, unless it is an anchor's name");
    if (!anchor.read) throw this.#error(node, "this alias is inside its own anchor, so the value contains itself");
    this.#size += anchor.read.size;
    this.#aliased += anchor.read.size;
    if (this.#aliased > maxAliasedSize) throw this.#error(node, "the aliases up to here expand too far");
    return anchor.read.value;
  }

  #scalar(node: Yaml.Scalar.Parsed): unknown {
    const { source, tag, type } = node;
    this.#size += source.length;
    if (!tag) return type === "PLAIN" ? resolveScalar(source) : source;
    if (tag.endsWith(":binary")) return Buffer.from(source, "base64").toString();
    return /:(bool|int|float|null)$/.test(tag) ? resolveScalar(source) : source;
  }

  #list(node: Yaml.YAMLSeq.Parsed, depth: number): unknown[] {
    const places = new Map<string, Place>();
    const list = node.items.map((item, index) => {
      const value = this.#value(item, depth);
      places.set(String(index), this.#place(item, item, node));
      return value;
    });
    this.#places.set(list, places);
    return list;
  }

  /** As in Go, the last to set a key wins, even if that is a merge. */
  #mapping(node: Yaml.YAMLMap.Parsed, depth: number): object {
    const { strict } = this.#options;
    const entries = new Map<string, unknown>();
    const places = new Map<string, Place>();
    const written = new Set<string>();
    for (const { key, value } of node.items) {
      if (this.#yaml.isScalar(key) && key.type === "PLAIN" && key.source === "<<") {
        for (const [name, [each, place]] of this.#merged(key, value, depth)) {
          if (strict && entries.has(name) && !deepEqual(plain(entries.get(name)), plain(each))) {
            throw this.#error(key, `${name}: this key is given above, and again by this merge. Put one << first`);
          }
          entries.set(name, each);
          places.set(name, place);
        }
        continue;
      }
      const name = this.#key(key, depth);
      if (strict && written.has(name)) throw this.#error(key, `${name}: this key is given twice`);
      written.add(name);
      entries.set(name, this.#value(value, depth));
      places.set(name, this.#place(key, value, node));
    }
    const mapping = Object.fromEntries(entries);
    this.#places.set(mapping, places);
    return mapping;
  }

  /** What a `<<` brings. Of a list of mappings, the first to have a key wins. */
  #merged(key: Yaml.ParsedNode, node: Node, depth: number): Map<string, [unknown, Place]> {
    const merged = new Map<string, [unknown, Place]>();
    for (const source of [this.#value(node, depth)].flat()) {
      if (!isFields(source) || source instanceof Unquoted) throw this.#error(key, "<< needs a mapping to merge");
      for (const [name, place] of this.#places.get(source)!) {
        if (!merged.has(name)) merged.set(name, [source[name], place]);
      }
    }
    return merged;
  }

  #key(node: Yaml.ParsedNode, depth: number): string {
    const key = this.#value(node, depth);
    if (key instanceof Unquoted) return this.#options.keysAsWritten ? key.text : String(key.largeInteger ?? key.value);
    if (key === null) return "";
    if (this.#yaml.isScalar(node) && node.type === "PLAIN" && node.source.startsWith("\u00a0")) {
      throw this.#error(node, "this line is indented with no-break spaces, as text copied from a web page may be");
    }
    if (typeof key === "string") return key;
    throw this.#error(node, "a key must be text. If this is a template, render it first, or else quote it");
  }

  #place(key: Yaml.ParsedNode, node: Node, parent: Yaml.YAMLMap.Parsed | Yaml.YAMLSeq.Parsed): Place {
    const written = this.#yaml.isAlias(node) ? this.#anchors.get(node.source)!.node : node;
    const [start, end] = written?.range ?? [key.range[1], key.range[1]];
    return { line: this.lineAt(key.range[0]), start: key.range[0], value: [start, end], flow: parent.flow === true };
  }
}
