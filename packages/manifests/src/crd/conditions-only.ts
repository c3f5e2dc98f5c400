import type { ValidationRule } from "@keelson/api/kinds";
import type { Node } from "./location.ts";

const reservedInCel =
  /^(?:true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;
const celEscapes: Readonly<Record<string, string>> = { __: "underscores", ".": "dot", "-": "dash", "/": "slash" };

/**
 * A status schema that also accepts conditions alone, since a run that waits or fails has often set nothing else. Its
 * rules hold from when its required fields are there, or if it has none, from when any field is.
 */
export function allowConditionsOnly({ required = [], ...status }: Node): Node {
  const fields = Object.entries(status.properties ?? {}).filter(
    ([name]) => name !== "conditions" && name !== "observedGeneration",
  );
  // CEL takes a null for absent, and cannot name every field or see one that has no type.
  const testable = fields
    .filter(([name, node]) => /^[A-Za-z_./-][\w./-]*$/.test(name) && node.default === undefined && !node.nullable)
    .map(([name]) => name);
  const needed = testable.filter((name) => required.includes(name));
  const incomplete = (self: string): string =>
    (needed.length > 0 ? needed : testable)
      .map((name) => `!has(${self}.${celName(name)})`)
      .join(needed.length > 0 ? " || " : " && ");
  const rules = testable.length > 0 && status["x-kubernetes-validations"]?.map((rule) => unless(incomplete, rule));
  return {
    ...status,
    ...(required.length > 0 && { anyOf: [{ required }, { required: ["conditions"] }] }),
    ...(rules && { "x-kubernetes-validations": rules }),
  };
}

function unless(incomplete: (self: string) => string, validation: ValidationRule): ValidationRule {
  const { rule, message = `failed rule: ${rule.replace(/\s+/g, " ").trim()}`, optionalOldSelf } = validation;
  const when = (self: string): string => `has(${self}.conditions) && (${incomplete(self)})`;
  // A transition rule goes by the old status, or a field could escape it by being removed.
  const exempt = optionalOldSelf
    ? `oldSelf.hasValue() ? ${when("oldSelf.value()")} : ${when("self")}`
    : when(/\boldSelf\b/.test(rule) ? "oldSelf" : "self");
  return { ...validation, rule: `(${exempt}) || (${rule}${rule.includes("//") ? "\n" : ""})`, message };
}

function celName(name: string): string {
  return reservedInCel.test(name) ? `__${name}__` : name.replace(/__|[./-]/g, (part) => `__${celEscapes[part]}__`);
}
