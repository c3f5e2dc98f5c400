import type { z } from "zod";
import { resourceName } from "@keelson/api";
import type { Kind } from "@keelson/api";
import type { CustomResourceDefinition, JSONSchemaProps } from "@keelson/api/kinds";
import type { ServedSchema } from "@keelson/client";
import type { OperatorInfo } from "@keelson/manager";
import type { ControllerSpec } from "../spec/spec.ts";
import { keeps, schemaOf } from "./structural.ts";
import type { Schema } from "./structural.ts";

const mostNamed = 10;

/** The installed CRD cannot store what a write carried. */
export class SchemaMismatchError extends Error {}

/** In words, that the CRD has the status subresource and the kind does not expect it, or the reverse. */
export function subresourceMismatch(kind: Kind): string {
  const crd = `The installed CRD ${resourceName(kind)}`;
  return kind.status?.subresource
    ? `${crd} has no status subresource in ${kind.version}. Apply the CRD that has it`
    : `${crd} has the status subresource in ${kind.version}, and the operator's kind does not, so the server ignores ` +
        "the status. Apply the CRD without it";
}

/** In words, why the installed CRD could not store the status that a controller reports, if it could not. */
export function mismatchOf(
  spec: ControllerSpec,
  operator: OperatorInfo,
  kind: Kind,
  served: ServedSchema,
): string | undefined {
  if (served.statusSubresource !== Boolean(kind.status?.subresource)) return subresourceMismatch(kind);
  const definition = kind.definition?.();
  const status = schemaOf(served.schema, "status");
  const lacking: string[] = [];
  if (!keeps(served.schema, "status")) lacking.push("status");
  else if (typeof definition === "object") {
    const version = definition.versions?.[kind.version] ?? definition;
    if (version.status) lacking.push(...missingOfZod(version.status, status, "status"));
    if (version.kstatus !== false)
      lacking.push(...missingFields(["conditions", "observedGeneration"], status, "status"));
    lacking.push(
      ...missingFields(kind.status?.conditionFields, schemaOf(status, "conditions")?.items, "status.conditions[*]"),
    );
  } else if (definition && operator.installs?.some((each) => resourceName(each) === resourceName(kind))) {
    // Someone else's CRD may well be older than the import, in fields that the controller never writes.
    const { versions } = (JSON.parse(definition) as CustomResourceDefinition).spec;
    const root = versions.find(({ name }) => name === kind.version)?.schema?.openAPIV3Schema;
    lacking.push(...missingOfSchema(schemaOf(root, "status"), status, "status"));
  }
  if (spec.reports?.type !== undefined) lacking.push(...missingFields(["conditions"], status, "status"));
  const names = [...new Set(lacking)];
  if (names.length === 0) return undefined;
  const more = names.length > mostNamed ? ` and ${names.length - mostNamed} more` : "";
  return (
    `The installed CRD ${resourceName(kind)} lacks ${names.slice(0, mostNamed).join(", ")}${more} in ${kind.version}, ` +
    "so the server would drop what is written there. Apply the CRD of this release of the operator"
  );
}

/** The status fields that the kind's own schema requires. */
export function requiredBy(kind: Kind): string[] {
  // An imported CRD is left to the server, which requires the same.
  const definition = kind.check && kind.definition?.();
  if (typeof definition !== "object") return [];
  const shape: z.core.$ZodShape = (definition.versions?.[kind.version] ?? definition).status?.shape ?? {};
  return Object.keys(shape).filter((name) => shape[name]!._zod.optin === undefined);
}

function missingFields(names: readonly string[] | undefined, installed: Schema, path: string): string[] {
  return (names ?? []).filter((name) => !keeps(installed, name)).map((name) => `${path}.${name}`);
}

function* missingOfSchema(wanted: Schema, installed: Schema, path: string): Generator<string> {
  if (!wanted || !installed) return;
  const fields = wanted.properties ?? {};
  yield* missingFields(Object.keys(fields), installed, path);
  for (const [name, node] of Object.entries(fields)) {
    yield* missingOfSchema(node, schemaOf(installed, name), `${path}.${name}`);
  }
  yield* missingOfSchema(wanted.items ?? valuesOf(wanted), installed.items ?? valuesOf(installed), `${path}[*]`);
}

/** The installed schema is finite, so this ends even where zod's recurs. */
function* missingOfZod(wanted: z.core.$ZodType, installed: Schema, path: string): Generator<string> {
  if (!installed) return;
  const { def } = (wanted as z.core.$ZodTypes)._zod;
  if ("innerType" in def) yield* missingOfZod(def.innerType, installed, path);
  else if (def.type === "lazy") yield* missingOfZod(def.getter(), installed, path);
  else if (def.type === "array") yield* missingOfZod(def.element, installed.items, `${path}[*]`);
  else if (def.type === "record") yield* missingOfZod(def.valueType, valuesOf(installed), `${path}[*]`);
  else if (def.type === "union" || def.type === "intersection") {
    for (const each of "options" in def ? def.options : [def.left, def.right])
      yield* missingOfZod(each, installed, path);
  } else if (def.type === "object") {
    const fields = Object.entries(def.shape).filter(([, schema]) => !isNeverSet(schema));
    const names = fields.map(([name]) => name);
    yield* missingFields(names, installed, path);
    for (const [name, schema] of fields) yield* missingOfZod(schema, schemaOf(installed, name), `${path}.${name}`);
  }
}

function isNeverSet(schema: z.core.$ZodType): boolean {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  return def.type === "optional" && ["never", "undefined"].includes(def.innerType._zod.def.type);
}

function valuesOf({ additionalProperties }: JSONSchemaProps): Schema {
  return typeof additionalProperties === "object" ? additionalProperties : undefined;
}
