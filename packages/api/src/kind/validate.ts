import type { z } from "zod";
import type { KindDefinition, VersionDefinition } from "./definition.ts";
import { guessPlural, isDnsLabel, isDnsSubdomain } from "../meta/names.ts";

const versionOptions: Record<keyof VersionDefinition, true> = {
  description: true,
  spec: true,
  status: true,
  fields: true,
  preserveUnknownFields: true,
  kstatus: true,
  statusSubresource: true,
  scale: true,
  columns: true,
  selectableFields: true,
  rules: true,
  deprecated: true,
  served: true,
};

const kindOptions: Record<keyof KindDefinition, true> = {
  ...versionOptions,
  group: true,
  version: true,
  kind: true,
  plural: true,
  singular: true,
  scope: true,
  shortNames: true,
  categories: true,
  versions: true,
  storageVersion: true,
  labels: true,
  annotations: true,
};

/** Throws on the first thing in a definition that Kubernetes would refuse, or that is misspelt. */
export function checkDefinition(definition: KindDefinition): void {
  const [problem] = problemsOf(definition);
  if (problem) throw new RangeError(`Cannot define the kind ${JSON.stringify(definition.kind)}: ${problem}.`);
}

function* problemsOf(definition: KindDefinition): Generator<string> {
  const { group, version, kind, scope = "Namespaced", versions = {}, storageVersion = version } = definition;
  if (typeof kind !== "string" || !isName(kind.toLowerCase())) {
    yield 'its name must start with a letter and have at most 63 letters and digits, such as "Site"';
  }
  if (typeof group !== "string" || !isDnsSubdomain(group) || !group.includes(".")) {
    yield `the group ${JSON.stringify(group)} must be a lower-case domain name with a dot, such as "apps.example.com"`;
  }
  const { plural = guessPlural(kind), singular = kind.toLowerCase(), shortNames = [], categories = [] } = definition;
  const names = {
    version: [version, ...Object.keys(versions)],
    plural: [plural],
    singular: [singular],
    "short name": shortNames,
    category: categories,
  };
  for (const [role, list] of Object.entries(names)) {
    for (const name of list) {
      if (isName(name)) continue;
      yield `the ${role} ${JSON.stringify(name)} must start with a letter and have at most 63 lower-case letters, digits and inner hyphens`;
    }
  }
  if (kind.length > 59) yield `its name is too long, since "${kind}List" must fit in 63 characters`;
  if (`${plural}.${group}`.length > 253) yield "its plural and group together are longer than 253 characters";
  if (scope !== "Namespaced" && scope !== "Cluster") yield 'its scope must be "Namespaced" or "Cluster"';
  if (Object.hasOwn(versions, version)) yield `${version} is its main version, so leave it out of "versions"`;
  if (!names.version.includes(storageVersion))
    yield `the storage version "${storageVersion}" is not one of its versions`;
  yield* versionProblemsOf(definition, kindOptions);
  for (const [name, other] of Object.entries(versions)) {
    for (const problem of versionProblemsOf(other, versionOptions)) yield `in ${name}, ${problem}`;
  }
}

function* versionProblemsOf(version: VersionDefinition, options: object): Generator<string> {
  const { spec, status, fields = {} } = version;
  for (const option of Object.keys(version)) {
    if (Object.hasOwn(options, option)) continue;
    yield `there is no option "${option}". Other top-level fields go under "fields"; the options are ${Object.keys(options).join(", ")}`;
  }
  for (const name of ["apiVersion", "kind", "metadata", "spec", "status"]) {
    if (Object.hasOwn(fields, name)) yield `"${name}" cannot be one of "fields"`;
  }
  for (const [name, schema] of Object.entries({ ...(spec && { spec }), ...fields })) {
    if (!typeOf(schema)) yield `"${name}" must be a zod 4 schema, such as z.object({ … })`;
  }
  if (status && typeOf(status) !== "object") {
    yield '"status" must be a z.object or z.looseObject. It is always optional, so it needs no .optional()';
  }
}

function typeOf(schema: Partial<z.core.$ZodType> | undefined): string | undefined {
  return schema?._zod?.def.type;
}

function isName(name: unknown): boolean {
  return typeof name === "string" && isDnsLabel(name) && /^[a-z]/.test(name);
}
