import type { z } from "zod";
import { checkDefinition } from "./validate.ts";
import type { KindDefinition, VersionDefinition } from "./definition.ts";
import type { DefinedKind } from "./infer.ts";
import type { Kind, StatusShape } from "./kind.ts";
import { guessPlural } from "../meta/names.ts";
import type { FieldError } from "../meta/object.ts";

const standardConditionFields = ["type", "status", "reason", "message", "lastTransitionTime", "observedGeneration"];
const maxErrors = 100;

/**
 * Defines a kind of your own, from zod schemas. A field with a default is optional in an object that you write, and
 * present in one that you read. Throws on a name that Kubernetes would refuse.
 *
 * @example
 * ```ts
 * const Site = defineKind({
 *   group: "demo.example.com",
 *   version: "v1",
 *   kind: "Site",
 *   spec: z.object({ replicas: z.int32().min(0).default(1) }),
 *   status: z.object({ url: z.string().optional() }),
 * });
 * ```
 */
export function defineKind<const D extends KindDefinition>(definition: D): DefinedKind<D> {
  checkDefinition(definition);
  const main = kindOf(definition, definition.version, definition);
  const versions: Record<string, Kind> = { [definition.version]: main };
  for (const [name, version] of Object.entries(definition.versions ?? {})) {
    versions[name] = Object.freeze(kindOf(definition, name, version));
  }
  // Not enumerable, because it leads back to `main`, which could then not be logged.
  return Object.freeze(Object.defineProperty(main, "versions", { value: Object.freeze(versions) })) as DefinedKind<D>;
}

function kindOf(definition: KindDefinition, name: string, version: VersionDefinition): Kind {
  const { group, kind, plural = guessPlural(kind), scope = "Namespaced" } = definition;
  const status = statusShapeOf(version);
  const fields = Object.entries({ ...(version.spec && { spec: version.spec }), ...version.fields });
  return {
    group,
    version: name,
    apiVersion: `${group}/${name}`,
    kind,
    plural,
    scope,
    ...(status && { status }),
    check: (object) =>
      fields.flatMap(([field, schema]) => errorsOf(field, schema, (object as Record<string, unknown> | null)?.[field])),
    definition: () => definition,
  };
}

function statusShapeOf(version: VersionDefinition): StatusShape | undefined {
  const { status, kstatus = true, statusSubresource = true } = version;
  if (!status && !kstatus) return undefined;
  const own = status ? keptFields(status) : [];
  const fields = own && [...new Set([...own, ...(kstatus ? ["conditions", "observedGeneration"] : [])])];
  const list = status?.shape.conditions && unwrap(status.shape.conditions as z.core.$ZodType);
  const added = kstatus ? standardConditionFields : undefined;
  const conditionFields = !list ? added : list.type === "array" ? keptFields(list.element) : undefined;
  return { subresource: statusSubresource, ...(fields && { fields }), ...(conditionFields && { conditionFields }) };
}

function unwrap(schema: z.core.$ZodType): z.core.$ZodTypes["_zod"]["def"] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  return "innerType" in def ? unwrap(def.innerType) : def;
}

/** The fields of an object schema, unless it keeps others too. */
function keptFields(schema: z.core.$ZodType): string[] | undefined {
  const def = unwrap(schema);
  if (def.type !== "object" || (def.catchall && unwrap(def.catchall).type !== "never")) return undefined;
  return Object.keys(def.shape);
}

// zod's own messages name what was expected and the type that came, never the value.
function errorsOf(field: string, schema: z.ZodType, value: unknown): FieldError[] {
  try {
    const issues = schema.safeParse(value).error?.issues.slice(0, maxErrors) ?? [];
    return issues.map(({ path, message }) => ({ field: field + path.map(formatPathKey).join(""), message }));
  } catch (error) {
    const name = error instanceof Error ? error.name : "an exception";
    return [{ field, message: `a refinement threw ${name}. Refinements must be synchronous and return a verdict` }];
  }
}

function formatPathKey(key: PropertyKey): string {
  return typeof key === "string" && /^[A-Za-z_$][\w$-]*$/.test(key) ? `.${key}` : `[${String(key)}]`;
}
