import { splitList } from "./coerce.ts";
import type { Flag, ParsedFlags } from "./flag-parser.ts";
import type { Layer } from "./resolve.ts";
import { formatPath, isPlainObject } from "./schema.ts";
import type { Field, Path } from "./schema.ts";

/** A process's environment. */
export type Environment = Readonly<Record<string, string | undefined>>;

const placeholders: Readonly<Record<string, string>> = {
  string: "TEXT",
  number: "NUMBER",
  bigint: "NUMBER",
  array: "A,B",
  set: "A,B",
  record: "KEY=VALUE,...",
};

/** A field as a flag. One that only the environment can set has an empty name. */
export function flagOf(field: Field): Flag {
  const { definition, values, meta } = field.shape;
  return {
    name: field.flag ?? "",
    value: definition.type === "boolean" ? undefined : (values?.join("|") ?? placeholders[definition.type] ?? "VALUE"),
    description: meta.description ?? "",
    default: formatDefault(field.default),
    required: field.required,
    env: field.env,
  };
}

/** A default as it would be typed. */
export function formatDefault(value: unknown): string | undefined {
  if (value instanceof Set) return formatDefault([...value]);
  if (Array.isArray(value) && value.every((item) => typeof item !== "object")) return value.join(",");
  if (Array.isArray(value) || isPlainObject(value)) return JSON.stringify(value);
  return (value as string | undefined)?.toString();
}

/** What the environment sets. An empty variable sets nothing. */
export function environmentLayers(fields: readonly Field[], env: Environment): Layer[] {
  return fields.flatMap(({ path, shape, env: name }) => {
    const value = name && env[name];
    if (!name || !value || isServiceLink(name, env, shape.meta.env === name)) return [];
    return [{ path, value, locate: () => `$${name}` }];
  });
}

/**
 * For each Service in the namespace the kubelet sets NAME_PORT=tcp://…, NAME_SERVICE_HOST and more, and an operator's
 * Services are named after it. A field that chose NAME_SERVICE_HOST by name does want it.
 */
function isServiceLink(name: string, env: Environment, chosen: boolean): boolean {
  const isLink = (value = ""): boolean => /^(?:tcp|udp|sctp):\/\/.+:\d+$/.test(value);
  if (name.endsWith("_PORT") && isLink(env[name])) return true;
  const service = /^(.+?)_(?:SERVICE_HOST|SERVICE_PORT(?:_.+)?|PORT_\d+_.+)$/.exec(name)?.[1];
  return !chosen && service !== undefined && isLink(env[`${service}_PORT`]);
}

/** What the flags set. A repeated flag adds to a list, and otherwise its last value counts. */
export function flagLayers(fields: readonly Field[], { given }: ParsedFlags): Layer[] {
  return fields.flatMap(({ path, shape, flag }) => {
    const values = given.get(flag ?? "");
    if (!values) return [];
    const adds =
      ["array", "set", "record"].includes(shape.definition.type) && !values.some((each) => /^\s*[[{]/.test(each));
    return [{ path, value: adds ? values.flatMap(splitList).join(",") : values.at(-1), locate: () => `--${flag}` }];
  });
}

/** The ways to give the field at `path` a value. */
export function howToSet(fields: readonly Field[], path: Path): string | undefined {
  const field = fields.find((each) => formatPath(each.path) === formatPath(path));
  const ways = [field?.flag && `--${field.flag}`, field?.env && `$${field.env}`].filter(Boolean);
  return ways.length > 0 ? `Set it with ${ways.join(", ")} or the configuration file` : undefined;
}
