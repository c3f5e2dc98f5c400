// From CRDs to a reference for the people who write their objects.
import type { CustomResourceDefinitionVersion as Version, JSONSchemaProps as Schema } from "@keelson/api/kinds";
import type { Crd } from "../crd/crd.ts";
import { fieldPath } from "../crd/field-path.ts";
import { code, plain, table } from "./markdown.ts";

/** A Markdown page with every field of every served version. */
export function referenceOf(operator: string, crds: readonly Crd[]): string {
  const overview = crds.map(({ spec: { names, group, scope, versions } }) => [
    plain(names.kind),
    code(group),
    scope,
    versions.flatMap(({ name, served }) => (served ? code(name) : [])).join(", "),
  ]);
  const blocks = [
    `# The kinds of ${plain(operator)}`,
    crds.length > 0 ? table([["Kind", "Group", "Scope", "Versions"], ...overview]) : "It installs no kinds of its own.",
    ...crds.flatMap(kindBlocks),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function kindBlocks({ metadata, spec: { names, group, versions } }: Crd): string[] {
  return [
    `## ${plain(names.kind)}`,
    sentences([
      `The resource is ${code(metadata.name)}.`,
      listed("Short names", names.shortNames),
      listed("Categories", names.categories),
    ]),
    ...versions.filter(({ served }) => served).flatMap((version) => versionBlocks(group, names.kind, version)),
  ];
}

function versionBlocks(group: string, kind: string, version: Version): string[] {
  const { name, storage, deprecated, deprecationWarning = "", subresources = {}, selectableFields } = version;
  const { description = "", ...root } = version.schema?.openAPIV3Schema ?? {};
  const { apiVersion: _apiVersion, kind: _kind, metadata, ...fields } = root.properties ?? {};
  const rows = rowsOf({ ...root, properties: { ...(metadata?.properties && { metadata }), ...fields } }, "");
  const selectable = selectableFields?.map(({ jsonPath }) => jsonPath);
  return [
    `### ${plain(`${kind} ${name}`)}`,
    deprecated ? sentences(["**Deprecated.**", plain(deprecationWarning)]) : "",
    plain(description),
    sentences([
      `Its ${code("apiVersion")} is ${code(`${group}/${name}`)}.`,
      storage && "Objects are stored in this version.",
      listed("Subresources", Object.keys(subresources)),
      listed("Selectable fields", selectable),
      ...notesOn(root),
    ]),
    rows.length > 0 ? table([["Field", "Type", "Required", "Default", "Description"], ...rows]) : "",
  ];
}

function rowsOf(node: Schema, path: string): string[][] {
  const inner = innerOf(node);
  const own = Object.entries(node.properties ?? {}).flatMap(([name, field]) => {
    const at = fieldPath(path, name);
    const description = [plain(field.description ?? ""), sentences(notesOn(field))].filter(Boolean).join("<br>");
    const required = node.required?.includes(name) && field.default === undefined ? "Yes" : "";
    const fallback = field.default === undefined ? "" : value(field.default);
    return [[code(at.slice(1)), typeOf(field), required, fallback, description], ...rowsOf(field, at)];
  });
  return inner ? [...own, ...rowsOf(inner, `${path}[*]`)] : own;
}

/** The schema of a list's items, or of a map's values. */
function innerOf({ items, additionalProperties }: Schema): Schema | undefined {
  return items ?? (typeof additionalProperties === "object" ? additionalProperties : undefined);
}

function typeOf(node: Schema): string {
  const inner = innerOf(node);
  if (node["x-kubernetes-int-or-string"]) return "integer or string";
  if (!node.type) return "any";
  const type = inner ? `${node.items ? "list" : "map"} of ${typeOf(inner)}` : plain(node.type);
  return node.nullable ? `${type}, or null` : type;
}

/** What a node demands, in sentences. */
function notesOn(node: Schema): string[] {
  const { minimum, maximum, format, pattern, multipleOf, not } = node;
  // Every z.int() has these bounds, and they tell a reader nothing.
  const isChosen = (bound?: number): boolean => bound !== undefined && Math.abs(bound) < Number.MAX_SAFE_INTEGER;
  const sizes = [
    [node.minLength, node.maxLength, "character"],
    [node.minItems, node.maxItems, "item"],
    [node.minProperties, node.maxProperties, "field"],
  ] as const;
  const counted = (count: number, unit: string): string => `${count} ${unit}${count === 1 ? "" : "s"}`;
  const alternatives = (title: string, branches: readonly Schema[] = []): string => {
    const texts = branches.map((branch) => `(${sentences(checksOf(branch))})`);
    return texts.some((text) => text !== "()") ? `${title}: ${texts.join(" or ")}.` : "";
  };
  const inner = innerOf(node);
  const each = inner && sentences([plain(inner.description ?? ""), ...notesOn(inner)]);
  return [
    node.enum?.length ? `One of ${node.enum.map(value).join(", ")}.` : "",
    isChosen(minimum) ? `${node.exclusiveMinimum ? "More than" : "At least"} ${minimum}.` : "",
    isChosen(maximum) ? `${node.exclusiveMaximum ? "Less than" : "At most"} ${maximum}.` : "",
    multipleOf ? `A multiple of ${multipleOf}.` : "",
    ...sizes.flatMap(([least, most, unit]) => [
      least ? `At least ${counted(least, unit)}.` : "",
      most === undefined ? "" : `At most ${counted(most, unit)}.`,
    ]),
    format && format !== "int64" ? `Format: ${code(format)}.` : "",
    pattern ? `Matches ${code(pattern)}.` : "",
    ...(node.allOf ?? []).flatMap(checksOf),
    alternatives("Any of", node.anyOf),
    alternatives("Exactly one of", node.oneOf),
    alternatives("Not", not && [not]),
    node["x-kubernetes-list-type"] === "set" ? "Items are unique." : "",
    listed("Items are unique by", node["x-kubernetes-list-map-keys"]),
    node["x-kubernetes-embedded-resource"] ? "A Kubernetes object." : "",
    node["x-kubernetes-preserve-unknown-fields"] && node.type ? "Other fields are kept." : "",
    ...(node["x-kubernetes-validations"] ?? []).map(
      ({ rule, message }) => `Rule: ${code(rule)}${message ? ` (${plain(message)})` : ""}.`,
    ),
    each ? `Each ${node.items ? "item" : "value"}: ${each}` : "",
  ];
}

/** The same for a branch, whose fields have no rows. */
function checksOf(branch: Schema): string[] {
  const fields = Object.entries(branch.properties ?? {}).map(
    ([name, node]) => `${code(name)}: ${sentences(checksOf(node))}`,
  );
  return [...fields, listed("Requires", branch.required), ...notesOn(branch)];
}

function value(json: unknown): string {
  return code(JSON.stringify(json));
}

function listed(title: string, names: readonly string[] = []): string {
  return names.length > 0 ? `${title}: ${names.map(code).join(", ")}.` : "";
}

function sentences(parts: readonly (string | false)[]): string {
  return parts.filter(Boolean).join(" ");
}
