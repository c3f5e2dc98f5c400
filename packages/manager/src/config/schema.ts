import type { z } from "zod";

/** Leads to a value inside a configuration. */
export type Path = readonly (string | number)[];

/** The parts of a zod definition that say what it accepts. They are read, not imported, so that any copy of zod 4 will do. */
export interface Definition {
  readonly type: string;
  readonly innerType?: z.ZodType;
  readonly defaultValue?: unknown;
  readonly in?: z.ZodType;
  readonly out?: z.ZodType;
  readonly getter?: () => z.ZodType;
  readonly shape?: Readonly<Record<string, z.ZodType>>;
  readonly catchall?: z.ZodType;
  readonly element?: z.ZodType;
  readonly valueType?: z.ZodType;
  readonly options?: readonly z.ZodType[];
  readonly items?: readonly z.ZodType[];
  readonly rest?: z.ZodType | null;
  readonly left?: z.ZodType;
  readonly right?: z.ZodType;
}

/** What a schema accepts, with its wrappers taken off. */
export interface Shape {
  readonly definition: Definition;
  /** Every value, for an enum or literal. */
  readonly values?: readonly unknown[];
  readonly optional: boolean;
  readonly nullable: boolean;
  readonly transformed: boolean;
  readonly default?: unknown;
  readonly meta: { readonly description?: string; readonly flag?: string | false; readonly env?: string | false };
}

function definitionOf(schema: z.ZodType): Definition {
  return schema._zod.def;
}

/** Looks through optional, default, transform and the like. */
export function shapeOf(schema: z.ZodType): Shape {
  const definition = definitionOf(schema);
  const { type, innerType, getter } = definition;
  // z.preprocess is a pipe whose first stage takes anything.
  const piped = definition.in && (definitionOf(definition.in).type === "transform" ? definition.out : definition.in);
  const inner = innerType ?? piped ?? getter?.();
  const meta = schema.meta?.() ?? {};
  if (!inner) {
    const values = type === "enum" || type === "literal" ? [...(schema._zod.values ?? [])] : undefined;
    return { definition, values, optional: false, nullable: type === "null", transformed: false, meta };
  }
  const shape = shapeOf(inner);
  const hasDefault = type === "default" || type === "prefault";
  return {
    ...shape,
    optional: shape.optional || hasDefault || type === "optional" || type === "catch",
    nullable: shape.nullable || type === "nullable",
    transformed: shape.transformed || piped !== undefined,
    default: hasDefault ? definition.defaultValue : shape.default,
    meta: { ...shape.meta, ...meta },
  };
}

/** One setting: a value that a flag or an environment variable can give. */
export interface Field {
  readonly path: readonly string[];
  readonly schema: z.ZodType;
  readonly shape: Shape;
  readonly default: unknown;
  readonly required: boolean;
  readonly flag?: string;
  readonly env?: string;
}

/** The settings in a schema, nested objects flattened. `flag: false` or `env: false` on an object holds for all in it. */
export function fieldsOf(root: z.ZodType, operator: string): Field[] {
  const visit = (schema: z.ZodType, path: string[], above: Shape[], inherited: unknown): Field[] => {
    const shape = shapeOf(schema);
    const { definition, meta } = shape;
    if (above.some((parent) => parent.definition === definition)) return [];
    const fallback = inherited ?? shape.default;
    const chain = [...above, shape];
    if (definition.shape) {
      return Object.entries(definition.shape).flatMap(([key, child]) =>
        visit(child, [...path, key], chain, isPlainObject(fallback) ? fallback[key] : undefined),
      );
    }
    if (path.length === 0) return [];
    const nameOf = (source: "flag" | "env", derived: string): string | undefined =>
      meta[source] || (chain.some((each) => each.meta[source] === false) ? undefined : derived);
    const flag = nameOf("flag", words(path).join("-"))?.replace(/^--?/, "");
    const env = nameOf(
      "env",
      words([operator, ...path])
        .join("_")
        .toUpperCase(),
    );
    return [{ path, schema, shape, default: fallback, required: !chain.some((each) => each.optional), flag, env }];
  };
  return visit(root, [], [], undefined);
}

/** `enableGRPCProbe` is enable, grpc and probe. */
function words(path: readonly string[]): string[] {
  const spaced = path.join(" ").replace(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])/g, " ");
  return spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Whether a value is a plain object. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Such as `servers[0].port`. */
export function formatPath(path: Path): string {
  return path.map((key, at) => (typeof key === "number" ? `[${key}]` : at > 0 ? `.${key}` : key)).join("");
}
