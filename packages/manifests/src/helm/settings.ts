// The operator's configuration as chart values. Set-up is code, so a setting may decide which rights and webhooks the
// operator has. Each setting is tried with other values to find out. The chart follows a few such switches, and holds
// any other such setting at the value that it was generated for.
import { isFields, valueAt } from "@keelson/api";
import { configFileAsJson, fieldsOf } from "@keelson/manager";
import type { Field, Operator } from "@keelson/manager";

/** What a configuration file holds. */
export type Config = Readonly<Record<string, unknown>>;

/** One setting, with the value that the chart is generated for. */
export interface Setting {
  readonly field: Field;
  readonly value: unknown;
  /** What it is to the chart: nothing but a value, a boolean that the objects follow, or one that cannot change. */
  readonly role: "free" | "switch" | "fixed";
}

/** Each switch doubles the variants to compute. */
const maxSwitches = 3;

/** A copy of `config` with another value at `path`. */
export function withValue(config: unknown, [key, ...rest]: readonly string[], value: unknown): Config {
  const fields = isFields(config) ? config : {};
  return { ...fields, [key!]: rest.length > 0 ? withValue(fields[key!], rest, value) : value };
}

/** The file's settings as JSON, which the operator reads as it reads the file. */
export async function readConfig(operator: Operator, file: string | undefined): Promise<Config> {
  return file === undefined || !operator.config ? {} : configFileAsJson(operator.config, file);
}

function otherValues({ shape: { definition, values } }: Field, value: unknown): readonly unknown[] {
  const word = "keelson-probe";
  if (values) return values;
  if (definition.type === "boolean") return [!value];
  if (definition.type === "number") return [0, 1, Number(value ?? 1) + 1];
  if (definition.type === "record") return [{}, { [word]: word }];
  if (!definition.element && definition.type !== "set") return ["", word];
  const items = (definition.element ?? definition.valueType)?._zod.values ?? [word];
  return [[], ...[...items].map((item) => [item])];
}

/** `objectsFor` gives a text that differs if the install does, and throws for a configuration that is refused. */
export async function settingsOf(
  operator: Operator,
  config: Config,
  objectsFor: (config: Config) => Promise<string>,
): Promise<Setting[]> {
  const base = await objectsFor(config);
  const settings: Setting[] = [];
  for (const field of operator.config ? fieldsOf(operator.config, operator.name) : []) {
    const given = valueAt(config, field.path);
    const value = given === undefined ? field.default : given;
    let decides = false;
    for (const other of otherValues(field, value)) {
      decides ||= (await objectsFor(withValue(config, field.path, other)).catch(() => base)) !== base;
    }
    const switches = settings.filter(({ role }) => role === "switch").length;
    const follows = field.shape.definition.type === "boolean" && value !== null && switches < maxSwitches;
    settings.push({ field, value, role: decides ? (follows ? "switch" : "fixed") : "free" });
  }
  return settings;
}

/** The template expression for a switch. */
export function expressionOf({ field }: Setting): string {
  return `(dig ${field.path.map((key) => JSON.stringify(key)).join(" ")} ${field.default === true} $.Values.config)`;
}

/** The JSON Schema of the settings below `depth` keys. It is lenient, since the operator checks them again. */
export function schemaOf(settings: readonly Setting[], config: unknown, depth = 0): object {
  const groups = [...Map.groupBy(settings, ({ field }) => field.path[depth]!)];
  const properties = groups.map(([key, [first, ...rest]]) => [
    key,
    first!.field.path.length > depth + 1
      ? schemaOf([first!, ...rest], valueAt(config, [key]), depth + 1)
      : leafSchema(first!),
  ]);
  // Without one of these, the operator would fall back to a default that the chart was not generated for.
  const required = groups
    .filter(
      ([key, group]) =>
        valueAt(config, [key]) !== undefined && group.some(({ role, value }) => role === "fixed" && value !== null),
    )
    .map(([key]) => key);
  return { type: "object", properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

function leafSchema({ field: { shape }, value, role }: Setting): object {
  const { description } = shape.meta;
  if (role === "fixed") {
    return {
      description,
      ...(value === undefined ? { not: {} } : { enum: [value instanceof Set ? [...value] : value] }),
    };
  }
  if (shape.nullable && role === "free") return { description };
  const types: Record<string, string | string[]> = {
    boolean: "boolean",
    number: "number",
    record: "object",
    array: "array",
  };
  return { description, type: types[shape.definition.type], enum: shape.values };
}
