import type { KubeObject } from "@keelson/api";

/** Selectable fields that are not at the path that they spell. */
const aliases = new Set(["status.successful", "status.podIPs", "reportingComponent", "source"]);

/** Whether an object satisfies a field selector, or `undefined` if only the server can say. */
export function matchesFields(selector: string, object: KubeObject): boolean | undefined {
  const verdicts = (selector.match(/(?:\\.|[^,\\])+/g) ?? []).map((term) => matchesTerm(term, object));
  if (verdicts.includes(false)) return false;
  return verdicts.includes(undefined) ? undefined : true;
}

function matchesTerm(term: string, object: KubeObject): boolean | undefined {
  const [, path, operator, escaped] = /^([\w.-]+)(!=|==|=)(.*)$/s.exec(term) ?? [];
  if (path === undefined || escaped === undefined || aliases.has(path)) return undefined;
  const wanted = escaped.replaceAll(/\\(.)/g, "$1");
  let value: unknown = object;
  for (const step of path.split(".")) {
    const found = typeof value === "object" && value !== null && Object.hasOwn(value, step);
    value = found ? (value as Record<string, unknown>)[step] : undefined;
  }
  // An absent field reads as its type's zero in a built-in kind, and as empty in a custom one.
  if (value === undefined || value === null) {
    if (wanted === "false" || wanted === "0") return undefined;
    value = "";
  }
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") return undefined;
  return (String(value) === wanted) !== (operator === "!=");
}
