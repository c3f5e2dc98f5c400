// Compares the structure of two schemas: what is kept, defaulted and merged. values.ts compares what they accept.
import { deepEqual } from "@keelson/api";
import type { JSONSchemaProps as Schema, ValidationRule } from "@keelson/api/kinds";
import { fieldPath } from "../crd/field-path.ts";
import { shown } from "./change.ts";
import type { Finding } from "./change.ts";
import { narrowings, valueKeywords } from "./values.ts";

const preserves = "x-kubernetes-preserve-unknown-fields";
const judged = new Set([
  ...valueKeywords,
  ..."description title example externalDocs type properties additionalProperties items default nullable".split(" "),
  ..."preserve-unknown-fields int-or-string list-type list-map-keys map-type validations"
    .split(" ")
    .map((name) => `x-kubernetes-${name}`),
]);

/** A node that keeps and accepts any value. */
export const anything: Schema = { [preserves]: true, nullable: true };

/** What would break in going from one schema to the other. `path` is empty for a whole object. */
export function schemaChanges(old: Schema, next: Schema, path = ""): Finding[] {
  const findings: Finding[] = [];
  const add = (rule: Finding["rule"], problem: string): void =>
    void findings.push({ rule, path: path || ".", problem });
  const [before, after] = [typeOf(old), typeOf(next)];
  if (before !== after && !(path === "" && before === "any")) {
    add("type-changed", `Its type went from ${before} to ${after}, so stored objects or clients may not fit it.`);
    return findings;
  }

  findings.push(...narrowings(old, next, path));
  if (!deepEqual(old.default, next.default)) {
    const change = `from ${shown(old.default)} to ${shown(next.default)}`;
    add("default-changed", `Its default went ${change}, which changes objects that leave it out.`);
  }
  if (path && Boolean(old.nullable) !== Boolean(next.nullable)) {
    add(
      "nullable-changed",
      next.nullable
        ? "It may now be null, which clients do not expect."
        : "It may no longer be null: a null is lost or refused.",
    );
  }
  if (mergingOf(old) !== mergingOf(next)) {
    const change = `from ${mergingOf(old)} to ${mergingOf(next)}`;
    add("merging-changed", `It went ${change}, so server-side apply may drop or refuse what others own.`);
  }
  const rules = new Set(old["x-kubernetes-validations"]?.map(meaningOf));
  for (const validation of next["x-kubernetes-validations"] ?? []) {
    if (rules.has(meaningOf(validation))) continue;
    add("rule-added", `The rule ${shown(validation.rule)} is new or changed, and may refuse stored objects or writes.`);
  }
  for (const keyword of new Set([...Object.keys(old), ...Object.keys(next)]) as Set<keyof Schema>) {
    if (judged.has(keyword) || deepEqual(old[keyword] || undefined, next[keyword] || undefined)) continue;
    add("unknown-change", `Its ${shown(keyword)} went from ${shown(old[keyword])} to ${shown(next[keyword])}.`);
  }

  if (old.items && next.items) findings.push(...schemaChanges(old.items, next.items, `${path}[*]`));
  const [others, nextOthers] = [othersOf(old), othersOf(next)];
  if (others && !nextOthers) {
    add("unknown-fields-pruned", "Fields that it does not name are no longer kept, and are lost at the next write.");
  } else if (others && nextOthers && nextOthers !== anything) {
    findings.push(...schemaChanges(others, nextOthers, `${path || "."}[*]`));
  }
  return [...findings, ...fieldChanges(old, next, path)];
}

function fieldChanges(old: Schema, next: Schema, path: string): Finding[] {
  const [before, after] = [
    new Map(Object.entries(old.properties ?? {})),
    new Map(Object.entries(next.properties ?? {})),
  ];
  // A resource has these whether or not its schema names them.
  for (const fields of path && !old["x-kubernetes-embedded-resource"] ? [] : [before, after]) {
    for (const name of ["apiVersion", "kind"]) fields.set(name, fields.get(name) ?? { type: "string" });
    const { properties, ...metadata } = fields.get("metadata") ?? { type: "object" };
    const names = { name: { type: "string" }, generateName: { type: "string" } };
    fields.set("metadata", { ...metadata, properties: { ...names, ...properties }, [preserves]: true });
  }
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((name): Finding[] => {
    const [from, to] = [before.get(name) ?? othersOf(old), after.get(name) ?? othersOf(next)];
    const at = fieldPath(path, name);
    if (!from) return [];
    if (!to)
      return [{ rule: "field-removed", path: at, problem: "It is removed, so its values are lost at the next write." }];
    if (to === anything) return schemaChanges({ default: from.default }, {}, at);
    const findings = schemaChanges(from, to, at);
    if (from !== anything || findings.length === 0) return findings;
    const problem = "It was kept with any value, and now has a schema that a stored value may not fit.";
    return [{ rule: "field-declared", path: at, problem }];
  });
}

/** The schema of the fields that a node does not name, if it keeps them. */
function othersOf(node: Schema): Schema | undefined {
  const { additionalProperties } = node;
  if (typeof additionalProperties === "object") return additionalProperties;
  return node[preserves] || additionalProperties ? anything : undefined;
}

function typeOf(node: Schema): string {
  return node["x-kubernetes-int-or-string"] ? "integer or string" : node.type || "any";
}

function mergingOf(node: Schema): string {
  if (node.type !== "array") return `${node["x-kubernetes-map-type"] ?? "granular"} merging`;
  const keys = node["x-kubernetes-list-map-keys"]?.toSorted().map(shown).join(" and ");
  return keys ? `a list map by ${keys}` : node["x-kubernetes-list-type"] === "set" ? "a set" : "an atomic list";
}

/** A rule without its message and its layout. */
function meaningOf({ rule, optionalOldSelf = false }: ValidationRule): string {
  const hasText = /["']|\/\//.test(rule);
  return `${optionalOldSelf} ${hasText ? rule.trim() : rule.trim().replaceAll(/\s+/g, " ")}`;
}
