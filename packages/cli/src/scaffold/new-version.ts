// What `keelson add version` makes: the version in the kind's own file, its conversion and a test.
import { UsageError } from "../command.ts";
import { onWebhookServer } from "./additions.ts";
import type { Addition } from "./additions.ts";
import { render } from "./files.ts";
import { checkKind, kebab, pascal } from "./names.ts";
import { scan } from "./scanner.ts";
import type { Token } from "./scanner.ts";
import { specifierOf } from "./sources.ts";
import type { Sources } from "./sources.ts";
import { append, indentAt } from "./wiring.ts";

/** The options of `defineKind` that each version has for itself, and that a new one starts with. */
const copied =
  /^(description|spec|status|fields|preserveUnknownFields|kstatus|statusSubresource|scale|columns|selectableFields|rules)$/;

/** One property of an object literal. `value` is empty for a shorthand. */
interface Property {
  readonly key: string;
  readonly value: readonly Token[];
  readonly start: number;
  readonly end: number;
}

/** A version that is converted and not yet served, as a copy of the main one. */
export function newVersion(sources: Sources, Kind: string, version: string, operator: string): Addition {
  const kind = sources.kind(Kind);
  const source = kind.path === undefined ? "" : sources.textOf(kind.path);
  const definition = definitionOf(source, Kind);
  if (kind.path === undefined || !/\bdefineKind\b/.test(source)) {
    throw new UsageError(`${Kind} does not come from defineKind, so its versions are not this project's to add.`);
  }
  checkKind({ Kind: "Any", group: "example.com", version });
  const options = definition && propertiesOf(definition);
  const option = (key: string): Property | undefined => options?.find((each) => each.key === key);
  const main = stringIn(source, option("version"));
  const listed = option("versions");
  const [list, extra] = listed?.value ?? [];
  const others = listed ? list?.text === "{" && !extra && propertiesOf(list) : [];
  if (!definition || !options || main === undefined || !others) {
    throw new Error(
      `Nothing was written, since the options of ${Kind} in ${kind.path} cannot be read without running them. ` +
        "Write them as one object without a spread, with its version and its versions spelled out.",
    );
  }
  const names = [main, ...others.map(({ key }) => key)];
  if (names.includes(version)) throw new UsageError(`${Kind} has the version ${version} already.`);

  const own = options.filter(({ key }) => copied.test(key));
  const edited = withVersion(source, definition, list, version, own);
  const hub = hubOf(sources, Kind, names, main);
  // Once a kind has one conversion, every version in use needs one.
  const inUse = others.filter(({ start, end }) => !/\bserved:\s*false/.test(source.slice(start, end)));
  const spokes = [...(hub === undefined ? inUse.map(({ key }) => key) : []), version];

  const stem = `${kebab(Kind)}-${version}`;
  const path = `src/conversions/${stem}.ts`;
  const identifier = `add${Kind}${pascal(version)}Conversion`;
  const member = (name: string): string => `${Kind}.versions${name.includes("-") ? `["${name}"]` : `.${name}`}`;
  const same = option("fields")
    ? "({ apiVersion: _apiVersion, kind: _kind, metadata: _metadata, ...fields }) => fields"
    : option("spec")
      ? "({ spec }) => ({ spec })"
      : "() => ({})";
  const conversions = spokes.map(
    (spoke) =>
      `  server.convert(${member(hub ?? main)}, ${member(spoke)}, {\n    toHub: ${same},\n    fromHub: ${same},\n  });`,
  );
  const values = { Kind, version, identifier, path };
  const files = {
    [path]: render("conversion.ts", { ...values, from: specifierOf(kind, path), conversions: conversions.join("\n") }),
    [`test/${stem}.conversion.test.ts`]: render("conversion.test.ts", {
      ...values,
      from: specifierOf(kind, "test/a.ts"),
    }),
  };
  const differing = hub !== undefined && hub !== main ? hub : spokes.length > 1 ? spokes.slice(0, -1).join(", ") : "";
  const notes = [
    `${version} is a copy of ${main}. Change its schema, and map what differs in ${path}.`,
    ...(differing ? [`That file also copies fields to and from ${differing} as they are: map those that differ.`] : []),
    `Release it with served: false, so that every Pod can convert it before a client asks. The next release takes that line out.`,
    `A third stores it: set version: "${version}" with its schemas, and move ${main} into versions. See docs/guides/new-version.md in keelson's package.`,
  ];
  return {
    ...onWebhookServer(sources, operator, identifier, `./conversions/${stem}.ts`),
    files,
    edited: { [kind.path]: edited },
    notes,
  };
}

/** The object literal in `const KIND = defineKind({…})`. */
function definitionOf(source: string, Kind: string): Token | undefined {
  const tokens = scan(source) ?? [];
  const at = tokens.findIndex(({ text }, i) => text === Kind && tokens[i - 1]?.text === "const");
  const call = tokens.findIndex(({ text }, i) => at >= 0 && i > at && text === "defineKind");
  const [argument] = (call >= 0 && tokens[call + 1]?.children) || [];
  return argument?.text === "{" ? argument : undefined;
}

/** The properties of an object literal, if each has a plain key. */
function propertiesOf({ children }: Token): Property[] | undefined {
  const parts: Token[][] = [[]];
  let angles = 0;
  for (const token of children) {
    // Outside brackets, a `<` in a kind's options opens type arguments.
    angles += Number(token.text === "<") - Number(token.text === ">");
    if (token.text === "," && angles === 0) parts.push([]);
    else parts.at(-1)!.push(token);
  }
  const properties = parts.flatMap(([key, colon, ...value]) => {
    if (!key) return [];
    const isPlain = ["word", "string"].includes(key.type) && (!colon || colon.text === ":");
    const name = key.type === "string" ? key.text.slice(1, -1) : key.text;
    return [isPlain ? { key: name, value, start: key.start, end: (value.at(-1) ?? key).end } : undefined];
  });
  return angles === 0 && properties.every((each) => each !== undefined) ? properties : undefined;
}

/** A property's value, if that is a string or the name of one in the same file. */
function stringIn(source: string, property: Property | undefined): string | undefined {
  const [first] = property?.value ?? [];
  if (first?.type === "string") return first.text.slice(1, -1);
  const name = first?.text ?? property?.key;
  const tokens = scan(source) ?? [];
  const at = tokens.findIndex(({ text }, i) => text === name && tokens[i - 1]?.text === "const");
  const value = at >= 0 && (property?.value.length ?? 0) <= 1 ? tokens[at + 2] : undefined;
  return value?.type === "string" ? value.text.slice(1, -1) : undefined;
}

/** The version that the kind's conversions go through, if it has any. */
function hubOf(sources: Sources, Kind: string, names: readonly string[], main: string): string | undefined {
  const found = sources.find(new RegExp(`\\.convert\\(\\s*${Kind}\\b((?:\\.versions[^,]*)?)\\s*,`));
  if (!found) return undefined;
  return names.find((name) => found.value?.split(/[^\w-]/).includes(name)) ?? main;
}

/** `source` with the version inserted, and nothing else changed. */
function withVersion(
  source: string,
  definition: Token,
  list: Token | undefined,
  version: string,
  own: readonly Property[],
): string {
  const base = indentAt(source, definition.children[0]!.start);
  const step = base.includes("\t") ? "\t" : "  ";
  const lines = own.map(({ start, end }) => {
    const text = source.slice(start, end).replaceAll("\r\n", "\n");
    // Indenting would change a string that spans lines.
    const isSafe = text.split("\n").every((line) => line.split("`").length % 2 === 1 && !line.endsWith("\\"));
    return `${base}${step}${step}${isSafe ? text.replaceAll(/\n(?=.)/g, `\n${step}${step}`) : text},\n`;
  });
  const entry = `${version.includes("-") ? `"${version}"` : version}: {\n${base}${step}${step}served: false,\n${lines.join("")}${base}${step}}`;
  const { at, text } = list
    ? append(source, list, entry)
    : append(source, definition, `versions: {\n${base}${step}${entry},\n${base}}`);
  return source.slice(0, at) + text.replaceAll("\n", source.includes("\r\n") ? "\r\n" : "\n") + source.slice(at);
}
