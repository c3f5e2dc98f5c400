// Whether a node's checks accept every value that they did. What cannot be proved counts as a change: a controller
// stalls on a stored object that no longer fits, even where the API server's ratcheting would let it be.
import { deepEqual, isFields } from "@keelson/api";
import type { JSONSchemaProps as Schema } from "@keelson/api/kinds";
import { fieldPath } from "../crd/field-path.ts";
import { shown } from "./change.ts";
import type { Finding } from "./change.ts";

const bounds = ["imum", "Length", "Items", "Properties"].flatMap((what) => [`min${what}`, `max${what}`]) as Bound[];
type Bound = `${"min" | "max"}${"imum" | "Length" | "Items" | "Properties"}`;

/** The keywords that this file judges. */
export const valueKeywords: readonly string[] = [
  ...bounds,
  ..."exclusiveMinimum exclusiveMaximum multipleOf enum pattern format required allOf anyOf oneOf not".split(" "),
];

/** How `next` may refuse a value that `old` accepted. Fields and items are left to the caller. */
export function narrowings(old: Schema, next: Schema, path: string): Finding[] {
  const known = conjuncts(old);
  return conjuncts(next).flatMap((part) => [
    ...unmet(known, part, path, next),
    ...(part === next ? [] : unmetBelow(known, part, path)),
  ]);
}

/** The schemas that all hold of a value. */
function conjuncts(node: Schema): Schema[] {
  return [node, ...(node.allOf ?? []).flatMap(conjuncts)];
}

/** Whether whatever meets all of `known` meets `wanted`. */
function implies(known: readonly Schema[], wanted: Schema): boolean {
  return conjuncts(wanted).every((part) => unmet(known, part, "").length + unmetBelow(known, part, "").length === 0);
}

function unmet(known: readonly Schema[], wanted: Schema, path: string, whole: Schema = {}): Finding[] {
  const findings: Finding[] = [];
  const add = (rule: Finding["rule"], problem: string, at = path): void =>
    void findings.push({ rule, path: at || ".", problem });
  const had = <K extends keyof Schema>(keyword: K): NonNullable<Schema[K]>[] =>
    known.map((node) => node[keyword]).filter((value) => value != null);
  const refused = "so stored objects and clients' writes may be refused";

  for (const name of wanted.required ?? []) {
    // The server fills in a default as it reads.
    if (had("required").flat().includes(name) || whole.properties?.[name]?.default !== undefined) continue;
    add("field-required", "It is now required, so objects without it are refused.", fieldPath(path, name));
  }
  const isInteger = had("type").includes("integer");
  for (const keyword of bounds) {
    const before = known.map((node) => limitOf(node, keyword, isInteger)).reduce(tighter);
    const after = limitOf(wanted, keyword, isInteger);
    if (wanted[keyword] === undefined || tighter(before, after) === before) continue;
    const text = ({ value, exclusive }: Limit): string =>
      Number.isFinite(value)
        ? `${keyword.startsWith("min") ? -value : value}${exclusive ? " (exclusive)" : ""}`
        : "none";
    add("bound-tightened", `Its ${keyword} went from ${text(before)} to ${text(after)}, ${refused}.`);
  }
  const { multipleOf, enum: values, pattern, format } = wanted;
  if (multipleOf && !had("multipleOf").some((each) => each % multipleOf === 0) && !(isInteger && multipleOf === 1)) {
    add("bound-tightened", `It must now be a multiple of ${multipleOf}, ${refused}.`);
  }
  if (values?.length) {
    const has = (list: readonly unknown[], value: unknown): boolean => list.some((each) => deepEqual(each, value));
    const lists = [
      ...had("enum").filter((list) => list.length > 0),
      ...(had("type")[0] === "boolean" ? [[true, false]] : []),
    ];
    const lost = lists[0]?.filter((value) => !has(values, value) && lists.every((list) => has(list, value)));
    if (!lost) add("enum-narrowed", `It now takes only ${values.map(shown).join(", ")}, ${refused}.`);
    else if (lost.length > 0) add("enum-narrowed", `It no longer takes ${lost.map(shown).join(", ")}, ${refused}.`);
  }
  if (pattern && !had("pattern").includes(pattern)) {
    add("pattern-changed", `Its pattern went from ${shown(had("pattern")[0])} to ${shown(pattern)}, ${refused}.`);
  }
  // Every number that JSON gives the server fits these.
  if (format && !had("format").includes(format) && !["int64", "double"].includes(format)) {
    const fits = format === "int32" && implies(known, { minimum: -(2 ** 31), maximum: 2 ** 31 - 1 });
    if (!fits)
      add("format-changed", `Its format went from ${shown(had("format")[0])} to ${shown(format)}, ${refused}.`);
  }

  const { anyOf = [], oneOf = [], not } = wanted;
  const meetsOne = (nodes: readonly Schema[]): boolean => anyOf.some((branch) => implies(nodes, branch));
  const plain = known.map(({ anyOf: _anyOf, ...rest }) => rest);
  const cases = [...had("anyOf"), ...had("oneOf")].filter((branches) => branches.length > 0);
  const isCovered = (): boolean =>
    meetsOne(known) || cases.some((branches) => branches.every((branch) => meetsOne([...plain, ...conjuncts(branch)])));
  // controller-gen spells out what x-kubernetes-int-or-string says.
  const onlyTypes = anyOf.every((branch) => Object.keys(branch).join() === "type");
  const changed = [
    !onlyTypes && !isCovered() && "anyOf",
    oneOf.length > 0 && !had("oneOf").some((each) => canonical(each) === canonical(oneOf)) && "oneOf",
    not && !had("not").some((each) => implies(conjuncts(not), each)) && "not",
  ];
  for (const keyword of changed.filter(Boolean)) {
    add("alternatives-changed", `Its ${keyword} is now ${shown(wanted[keyword as "not"])}, ${refused}.`);
  }
  return findings;
}

/** Within `allOf` and the like, `properties` and `items` hold checks and declare nothing. */
function unmetBelow(known: readonly Schema[], { properties = {}, items }: Schema, path: string): Finding[] {
  const check = (nodes: (Schema | undefined)[], wanted: Schema, at: string): Finding[] => {
    const below = nodes.flatMap((node) => (node ? conjuncts(node) : []));
    return conjuncts(wanted).flatMap((part) => [...unmet([{}, ...below], part, at), ...unmetBelow(below, part, at)]);
  };
  const fields = Object.entries(properties).flatMap(([name, wanted]) =>
    check(
      known.map((node) => (Object.hasOwn(node.properties ?? {}, name) ? node.properties![name] : undefined)),
      wanted,
      fieldPath(path, name),
    ),
  );
  const eachItem = known.map((node) => node.items);
  return items ? [...fields, ...check(eachItem, items, `${path}[*]`)] : fields;
}

/** An upper limit. A lower one is negated. */
interface Limit {
  readonly value: number;
  readonly exclusive: boolean;
}

function limitOf(node: Schema, keyword: Bound, isInteger: boolean): Limit {
  const sign = keyword.startsWith("min") ? -1 : 1;
  const isSize = !keyword.endsWith("imum");
  const natural = isSize ? (sign < 0 ? 0 : Infinity) : node.format === "int32" ? 2 ** 31 - Math.max(sign, 0) : Infinity;
  const value = Math.min(natural, node[keyword] === undefined ? Infinity : sign * node[keyword]);
  const exclusive = !isSize && node[sign < 0 ? "exclusiveMinimum" : "exclusiveMaximum"] === true;
  return isInteger
    ? { value: exclusive ? Math.ceil(value) - 1 : Math.floor(value), exclusive: false }
    : { value, exclusive };
}

/** The first, unless the second is tighter. */
function tighter(a: Limit, b: Limit): Limit {
  return b.value < a.value || (b.value === a.value && b.exclusive && !a.exclusive) ? b : a;
}

/** A text that is the same for schemas that differ only in the order of their keys and lists. */
function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).toSorted().join()}]`;
  if (!isFields(value)) return shown(value);
  return `{${canonical(Object.entries(value).map(([key, each]) => `${shown(key)}:${canonical(each)}`))}}`;
}
