import type { z } from "zod";
import { valueAt } from "@keelson/api";
import { coerce } from "./coerce.ts";
import type { Problem } from "./coerce.ts";
import { ConfigError } from "./errors.ts";
import { formatPath, isPlainObject, shapeOf } from "./schema.ts";
import type { Path } from "./schema.ts";

/** Values from one source. */
export interface Layer {
  /** Where in the configuration `value` goes. */
  readonly path: readonly string[];
  readonly value: unknown;
  /** Names the place that gave the value at `path`, such as a file and line. */
  locate(path: Path): string;
}

const shownProblems = 10;

/**
 * Lays each layer over those before it, and gives the schema's output, frozen. Throws a `ConfigError` that lists what
 * is wrong; `howToSet` advises on a value that no layer gave.
 */
export function resolveConfig<T>(
  schema: z.ZodType<T>,
  layers: readonly Layer[],
  howToSet: (path: Path) => string | undefined = () => undefined,
): T {
  const merged = layers.reduce<unknown>((tree, layer) => withValue(tree, layer.path, layer.value), {});
  const problems: Problem[] = [];
  let input: unknown;
  try {
    input = coerce(schema, merged ?? {}, [], problems);
    const result = schema.safeParse(input);
    if (result.success && problems.length === 0) return freeze(result.data);
    const explained = new Set(problems.map(({ path }) => formatPath(path)));
    for (const issue of result.error?.issues ?? []) {
      const path = issue.path as Path;
      if (explained.has(formatPath(path))) continue;
      const missing = issue.code !== "custom" && valueAt(input, path) === undefined;
      const message = missing ? ["a value is required", howToSet(path)].filter(Boolean).join(". ") : issue.message;
      problems.push({ path, message });
    }
  } catch (error) {
    problems.push({ path: thrownAt(schema, input), message: error instanceof Error ? error.message : String(error) });
  }

  const lines = problems.slice(0, shownProblems).map(({ path, message }) => {
    const layer = layers.findLast((each) => each.path.every((key, at) => key === path[at]));
    return [layer?.locate(path), formatPath(path), message].filter(Boolean).join(": ");
  });
  if (problems.length > shownProblems) lines.push("and more");
  throw new ConfigError(lines.join("\n"));
}

function withValue(tree: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  // What is in the way is a mistake of its own, and stays to be reported.
  if (tree !== undefined && tree !== null && !isPlainObject(tree)) return tree;
  return { ...tree, [key]: withValue(valueAt(tree, [key]), rest, value) };
}

/** zod lets an exception in a transform, such as `parseDuration`'s, pass without a path. */
function thrownAt(schema: z.ZodType, input: unknown): Path {
  const { shape, element, valueType } = shapeOf(schema).definition;
  if (typeof input !== "object" || input === null) return [];
  for (const [key, value] of Object.entries(input)) {
    const child = shape?.[key] ?? element ?? valueType;
    try {
      child?.safeParse(value);
    } catch {
      return [Array.isArray(input) ? Number(key) : key, ...thrownAt(child!, value)];
    }
  }
  return [];
}

/** Instances that a transform made are left as they are. */
function freeze<T>(value: T): T {
  if ((Array.isArray(value) || isPlainObject(value)) && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}
