import type { z } from "zod";
import { coerce } from "./coerce.ts";
import { readConfigFile } from "./document.ts";
import { isPlainObject } from "./schema.ts";

/**
 * What a configuration file sets, as JSON in which each value has the type that the schema asks for. It means the same
 * as the file, also after a tool that knows no schema has read and written it.
 */
export async function configFileAsJson(schema: z.ZodType, file: string): Promise<Record<string, unknown>> {
  const { value } = await readConfigFile(file);
  return onlyWritten(coerce(schema, value, [], []), value) as Record<string, unknown>;
}

/** Leaves out the defaults that `coerce` filled in. */
function onlyWritten(value: unknown, written: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Set) return onlyWritten([...value], undefined);
  if (Array.isArray(value)) return value.map((item, at) => onlyWritten(item, Array.isArray(written) && written[at]));
  if (!isPlainObject(value)) return value;
  const given = isPlainObject(written) ? written : value;
  const isSet = (key: string): boolean => Object.hasOwn(given, key) && (given[key] !== null || value[key] === null);
  const keys = Object.keys(value).filter(isSet);
  return Object.fromEntries(keys.map((key) => [key, onlyWritten(value[key], given[key])]));
}
