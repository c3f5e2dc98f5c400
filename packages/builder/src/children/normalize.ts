// Puts an object in a form that a server-side apply takes, and that means what a plain create of it would.
import { isFields } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";
import { mapMembers } from "../util/diff.ts";

export function isSecret(kind: Kind): boolean {
  return kind.group === "" && kind.plural === "secrets";
}

/** The object as it is sent. */
export function normalize(kind: Kind, object: Fields): Fields {
  if (isSecret(kind)) return withoutStringData(object);
  // A custom kind's keyed list refuses repeats in a create too, and its other lists take them in an apply too.
  const builtIn = kind.builtIn === true || !kind.group.includes(".");
  return builtIn ? (withoutRepeats(object) as Fields) : object;
}

/** The server never prunes the keys of `stringData`, so they become `data`. */
function withoutStringData(secret: Fields): Fields {
  const { stringData, data, ...rest } = secret;
  if (!isFields(stringData)) return secret;
  const encoded = Object.entries(stringData).flatMap(([key, text]) =>
    typeof text === "string" ? [[key, Buffer.from(text).toString("base64")]] : [],
  );
  return { ...rest, data: { ...(data as Fields), ...Object.fromEntries(encoded) } };
}

/** Merges the items that share a key, in the keyed lists where a create accepts that and an apply does not. */
function withoutRepeats(value: unknown, name?: string): unknown {
  const items = mapMembers(value, withoutRepeats);
  if (!Array.isArray(items)) return items;
  const merged = items.length > 1 && items.every(isFields) ? mergeItems(name, items) : items;
  if (name === "finalizers" && new Set(items).size < items.length) return [...new Set(items)];
  return merged.length === items.length && merged.every((item, at) => item === items[at]) ? items : merged;
}

function mergeItems(list: string | undefined, items: readonly Fields[]): readonly unknown[] {
  switch (list) {
    case "env":
      return mergeVariables(items);
    case "imagePullSecrets":
    case "secrets":
      return mergeBy(items, "name", (same) => same[0]!);
    case "hostAliases":
      return mergeBy(items, "ip", (same) => ({
        ip: same[0]!.ip,
        hostnames: [...new Set(same.flatMap(({ hostnames }) => hostnames ?? []))],
      }));
    case "ports":
      return mergePorts(items);
    default:
      return items;
  }
}

function mergeBy(items: readonly Fields[], key: string, merge: (same: Fields[]) => Fields): Fields[] {
  return [...Map.groupBy(items, (item) => item[key] ?? item).values()].map((same) =>
    same.length > 1 ? merge(same) : same[0]!,
  );
}

/** A container's ports that say different things under one number, such as two names, cannot be one item. They stay. */
function mergePorts(ports: readonly Fields[]): Fields[] {
  const merged: Fields[] = [];
  for (const port of ports) {
    const fits = (other: Fields): boolean =>
      (other.protocol ?? "TCP") === (port.protocol ?? "TCP") &&
      Object.keys(port).every((key) => port[key] === undefined || (other[key] ?? port[key]) === port[key]);
    const at = port.containerPort === undefined ? -1 : merged.findIndex(fits);
    const given = Object.entries(port).filter(([, each]) => each !== undefined);
    if (at < 0) merged.push(port);
    else merged[at] = { ...merged[at], ...Object.fromEntries(given) };
  }
  return merged;
}

/**
 * The last variable of a name wins, and a `$(NAME)` before it sees the one before. An overridden value is put where it
 * is referred to; one that is not plain text is kept for that under another name.
 */
function mergeVariables(variables: readonly Fields[]): readonly Fields[] {
  const last = new Map(variables.map(({ name }, at) => [name, at]));
  if (last.size === variables.length) return variables;
  const overridden = new Map<unknown, { readonly text: string; readonly alias?: string }>();
  const needed = new Set<unknown>();
  const renamed = variables.map((variable, at) => {
    const expand = (text: string, name: string | undefined): string => {
      const earlier = name === undefined ? undefined : overridden.get(name);
      if (earlier?.alias) needed.add(earlier.alias);
      return earlier?.text ?? text;
    };
    const { name, value: given, valueFrom } = variable;
    const value = typeof given === "string" ? given.replace(/\$\$|\$\(([^)]*)\)/g, expand) : undefined;
    const result = value === undefined || value === given ? variable : { ...variable, value };
    overridden.delete(name);
    if (last.get(name) === at) return { result, final: true };
    const alias = `${String(name)}_${at}_OVERRIDDEN`;
    const plain = !valueFrom && !value?.includes("$");
    overridden.set(name, plain ? { text: value ?? "" } : { text: `$(${alias})`, alias });
    return { result: { ...result, name: alias }, final: false };
  });
  return renamed.filter(({ result, final }) => final || needed.has(result.name)).map(({ result }) => result);
}
