import { copy, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";

/** A copy of an object after a JSON patch of additions, replacements and removals. */
export function withJsonPatch(
  object: Fields,
  patch: readonly { readonly op: string; readonly path: string; readonly value?: unknown }[],
): Fields {
  const root = copy(object);
  for (const { op, path, value } of patch) {
    const steps = path.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = steps.pop()!;
    const parent = steps.slice(1).reduce((inner, step) => inner[step] as Fields, root);
    const values = op === "remove" ? [] : [copy(value)];
    if (Array.isArray(parent)) parent.splice(Number(last), op === "add" ? 0 : 1, ...values);
    else if (op === "remove") delete parent[last];
    else
      Object.defineProperty(parent, last, { value: values[0], enumerable: true, writable: true, configurable: true });
  }
  return root;
}

/** An object after a JSON merge patch. It shares what stays the same. */
export function withMergePatch(object: unknown, patch: Fields): Fields {
  const result = new Map(Object.entries(isFields(object) ? object : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, isFields(value) ? withMergePatch(result.get(key), value) : value);
  }
  return Object.fromEntries(result);
}
