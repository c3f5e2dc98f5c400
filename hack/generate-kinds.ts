// Writes the table of built-in kinds, their nested types, and those types' schemas for use in CRDs.
// The kinds and schemas come from a real API server, the types from client-node's models.
// Both also get every field that the protobuf table knows, since that covers the newest release.
// Run it with `hack/run node hack/generate-kinds.ts` after upgrading any of the three.
import { writeFile } from "node:fs/promises";
import * as clientNode from "@kubernetes/client-node";
import { wordsOf } from "../packages/client/src/codec/protobuf/schema.ts";
import { releases, table as messages } from "../packages/client/src/codec/protobuf/table.generated.ts";
import { sharedControlPlane, startControlPlane } from "../packages/controlplane/src/index.ts";
import type { SharedControlPlane } from "../packages/controlplane/src/index.ts";

interface Schema {
  [keyword: string]: unknown;
  $ref?: string;
  allOf?: Schema[];
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema;
  required?: string[];
  "x-kubernetes-group-version-kind"?: { group: string; version: string; kind: string }[];
}

interface Row {
  name: string;
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  statusSubresource: boolean;
  preferred: boolean;
  schema: Schema;
  model: string;
}

type Models = Record<string, { attributeTypeMap?: { name: string; baseName: string; type: string }[] } | undefined>;

const models = clientNode as unknown as Models;
const schemas = new Map<string, Schema>();
/** Sent to subresources, so that no kind's fields lead to them. */
const subresourceModels = ["V1Scale", "V1Eviction", "AuthenticationV1TokenRequest"];
/** Written by hand in `api`. */
const handWritten = new Set(["JSONSchemaProps", "ValidationRule", "ExternalDocumentation"]);
/** The types of the protobuf table's scalars, as client-node has them. */
const scalars: Readonly<Record<string, string>> = {
  string: "string",
  bytes: "string",
  quantity: "string",
  bool: "boolean",
  int: "number",
  double: "number",
  time: "Date",
  microtime: "Date",
  intorstring: "number | string",
  strings: "string[]",
  json: "unknown",
};
const header = "// Written by hack/generate-kinds.ts. Do not edit.\n";

async function discover(plane: SharedControlPlane): Promise<Row[]> {
  const { items } = await plane.request<{
    items: { spec: { group?: string; version: string }; metadata: { labels?: Record<string, string> } }[];
  }>("GET", "/apis/apiregistration.k8s.io/v1/apiservices");
  const versions = items
    .filter(({ metadata }) => metadata.labels?.["kube-aggregator.kubernetes.io/automanaged"] === "onstart")
    .map(({ spec }) => ({ group: spec.group ?? "", version: spec.version }))
    .concat({ group: "apiregistration.k8s.io", version: "v1" })
    .filter(({ version }) => /^v\d+$/.test(version));
  const rows: Row[] = [];
  for (const { group, version } of versions) {
    const path = group ? `/apis/${group}/${version}` : `/api/${version}`;
    const openapi = await plane.request<{ components: { schemas: Record<string, Schema> } }>(
      "GET",
      `/openapi/v3${path}`,
    );
    for (const [id, schema] of Object.entries(openapi.components.schemas)) schemas.set(id, schema);
    const { resources } = await plane.request<{ resources: { name: string; kind: string; namespaced: boolean }[] }>(
      "GET",
      path,
    );
    const preferred = !versions.some((other) => other.group === group && other.version > version);
    for (const { name: plural, kind, namespaced } of resources.filter(({ name }) => !name.includes("/"))) {
      const [id, schema] = [...schemas].find(([, each]) =>
        each["x-kubernetes-group-version-kind"]?.some(
          (k) => k.group === group && k.version === version && k.kind === kind,
        ),
      )!;
      rows.push({
        name: !group && kind === "Event" ? "CoreEvent" : preferred ? kind : `${kind}${version.toUpperCase()}`,
        apiVersion: group ? `${group}/${version}` : version,
        kind,
        plural,
        namespaced,
        statusSubresource: resources.some(({ name }) => name === `${plural}/status`),
        preferred,
        schema,
        model: modelOf(id)!,
      });
    }
  }
  return rows.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** client-node puts the group before a name that two groups share. */
function modelOf(id: string): string | undefined {
  const [group = "", version = "", name = ""] = id.split(".").slice(-3);
  const plain = `${capital(version)}${name}`;
  return [`${capital(group)}${plain}`, plain].find((model) => models[model]?.attributeTypeMap);
}

function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function typeName(model: string): string {
  return model.replace(/V\d(?=[A-Z])/, "").replace(/^(Rbac|Authentication)(?=Subject$|TokenRequest$)/, "");
}

function idOf(schema: Schema | undefined): string | undefined {
  return (schema?.$ref ?? schema?.allOf?.[0]?.$ref)?.split("/").pop();
}

function resolve(schema: Schema | undefined): Schema | undefined {
  return schemas.get(idOf(schema) ?? "") ?? schema;
}

function kindsModule(rows: Row[]): string {
  const entries = rows.map((row) => {
    const status = resolve(row.schema.properties?.status)?.properties;
    const condition = resolve(status?.conditions?.items)?.properties;
    const shape = status && {
      subresource: row.statusSubresource,
      fields: Object.keys(status),
      conditionFields: condition && Object.keys(condition),
    };
    const values = [row.apiVersion, row.kind, row.plural, row.namespaced ? "Namespaced" : "Cluster", shape];
    const types = `k8s.${row.model}, "${row.apiVersion}", "${row.kind}"`;
    return `
/** A stored \`${row.apiVersion}\` ${row.kind}. */
export type ${row.name} = Stored<${types}, ${row.namespaced ? "NamespacedMeta" : "ObjectMeta"}>;
/** The ${row.namespaced ? "namespaced" : "cluster-scoped"} kind ${row.kind} of \`${row.apiVersion}\`. */
export const ${row.name}: Kind<${row.name}, Written<${types}>> = builtIn(${values.flatMap((value) => JSON.stringify(value) ?? []).join(", ")});
`;
  });
  return `${header}import type * as k8s from "@kubernetes/client-node";
import { builtIn } from "./built-in.ts";
import type { Kind } from "../kind/kind.ts";
import type { NamespacedMeta, ObjectMeta } from "../meta/object.ts";
import type { Stored, Written } from "./wire.ts";
${entries.join("")}
// The fields that Kubernetes 1.${releases.newest} has and client-node's models lack.
declare module "@kubernetes/client-node" {
${newerFields().join("")}}
`;
}

/** A message's fields in the newest release. Each has its type as the table spells it, and that type's API version. */
function newestFields(
  apiVersion: string,
  message: string,
): { name: string; shape: string; home: string; type: string }[] {
  return wordsOf(apiVersion, message, releases.newest).flatMap((word) => {
    const [, name, shape = "", home = apiVersion, type] =
      /^\d+:([^:?!]*)[?!]?:(\[\]|\{\})?(?:(.+)\.)?(\w+)$/.exec(word) ?? [];
    if (type === undefined) return [];
    return name ? [{ name, shape, home, type }] : newestFields(home, type);
  });
}

function modelOfMessage(apiVersion: string, message: string): string | undefined {
  const [version, group = "core"] = apiVersion.split("/").toReversed();
  return modelOf(`${group.split(".")[0]}.${version}.${message}`);
}

/** One field, as client-node would declare it. A message that it has no model for is written out. */
function declarationOf({ name, shape, home, type }: ReturnType<typeof newestFields>[number]): string {
  const model = modelOfMessage(home, type);
  const item =
    scalars[type] ?? (model ? `k8s.${model}` : `{ ${newestFields(home, type).map(declarationOf).join(" ")} }`);
  return `${name}?: ${shape === "[]" ? `Array<${item}>` : shape === "{}" ? `Record<string, ${item}>` : item};`;
}

/** An interface for each model that lacks some fields, which TypeScript merges into its class. */
function newerFields(): string[] {
  const stable = Object.entries(messages).filter(([apiVersion]) => /(^|\/)v\d+$/.test(apiVersion));
  return stable.flatMap(([apiVersion, lines]) =>
    (lines.match(/^\w+/gm) ?? []).flatMap((message) => {
      const model = modelOfMessage(apiVersion, message);
      if (!model || handWritten.has(message)) return [];
      const known = models[model]!.attributeTypeMap!.map(({ baseName }) => baseName);
      const added = newestFields(apiVersion, message).filter(({ name }) => !known.includes(name));
      return added.length > 0 ? `  interface ${model} { ${added.map(declarationOf).join(" ")} }\n` : [];
    }),
  );
}

/** The models that some kind's fields lead to, by the name under which they are exported. */
function partsOf(rows: Row[]): Map<string, string> {
  const seen = new Set([...rows.filter((row) => row.preferred).map((row) => row.model), ...subresourceModels]);
  for (const model of seen) {
    for (const { type } of models[model]!.attributeTypeMap!) {
      for (const word of type.match(/\w+/g) ?? []) if (models[word]?.attributeTypeMap) seen.add(word);
    }
  }
  const parts = new Map<string, string>();
  for (const model of [...seen].sort((a, b) => (typeName(a) < typeName(b) ? -1 : 1))) {
    const name = typeName(model);
    if (rows.some((row) => row.model === model) || handWritten.has(name)) continue;
    if (parts.has(name) || rows.some((row) => row.name === name)) throw new Error(`Two types are named ${name}.`);
    parts.set(name, model);
  }
  return parts;
}

function partsModule(parts: Map<string, string>): string {
  const entries = [...parts].map(([name, model]) => {
    const renamed = models[model]!.attributeTypeMap!.some((field) => field.name !== field.baseName);
    return `/** A built-in ${name}. */\nexport type ${name} = ${renamed ? "WireRenamed" : "Wire"}<k8s.${model}>;\n`;
  });
  return `${header}import type * as k8s from "@kubernetes/client-node";
import type { Wire, WireRenamed } from "./wire.ts";

${entries.join("")}`;
}

/** client-node types a quantity as a string, so the fields that hold one are listed for `Wire`. */
function quantitiesModule(): string {
  const rows = new Map<string, string>();
  for (const [id, schema] of schemas) {
    const model = modelOf(id);
    const fields = (models[model ?? ""]?.attributeTypeMap ?? []).filter(({ baseName }) => {
      const field = schema.properties?.[baseName];
      return idOf(field?.additionalProperties ?? field)?.endsWith(".Quantity");
    });
    if (fields.length > 0) rows.set(model!, fields.map(({ name }) => `"${name}"`).join(" | "));
  }
  const lines = [...rows].map(([model, fields]) => `\n  | [k8s.${model}, ${fields}]`);
  return `${header}import type * as k8s from "@kubernetes/client-node";

/** Each model that has quantities or maps of them, with those fields. */
export type QuantityModels =${lines.sort().join("")};
`;
}

/** One node, with references by name and without descriptions. */
function compact(schema: Schema, fallback?: unknown): Schema {
  const id = idOf(schema);
  const target = resolve(schema)!;
  if (id && target.properties) return { $ref: typeName(modelOf(id) ?? "") };
  if (id?.endsWith(".Quantity")) return { $ref: "Quantity" };
  if (id?.endsWith(".IntOrString")) return { "x-kubernetes-int-or-string": true };
  if (target.type === "object" && !target.properties && !target.additionalProperties) {
    return { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  }
  const kept = /^(type|format|required|x-kubernetes-(list|map)-.*)$/;
  return {
    ...Object.fromEntries(Object.entries(target).filter(([keyword]) => kept.test(keyword))),
    default: fallback,
    items: target.items && compact(target.items),
    additionalProperties: target.additionalProperties && compact(target.additionalProperties),
  };
}

/** The names of a type's fields in any release that the protobuf table covers. */
function fieldsInAnyRelease(id: string): string[] {
  const [group, version, type = ""] = id.split(".").slice(-3);
  const isHome = (each: string): boolean => each.split(/[./]/)[0] === group && each.endsWith(`/${version}`);
  const namesOf = (apiVersion: string, message: string, minor: number): string[] =>
    wordsOf(apiVersion, message, minor).flatMap((word) => {
      const [, name, home = apiVersion, inner] = /^\d+:([^:?!]*)[?!]?:(?:\W\W)?(?:(.+)\.)?(\w+)$/.exec(word) ?? [];
      return inner === undefined ? [] : name || namesOf(home, inner, minor);
    });
  const apiVersion = group === "core" ? "v1" : (Object.keys(messages).find(isHome) ?? "");
  const names: string[] = [];
  for (let minor = releases.newest; minor >= releases.oldest; minor--) names.push(...namesOf(apiVersion, type, minor));
  return names;
}

/** The schemas of the types of workloads and their neighbours, which are what custom resources embed. */
function embeddable(): Map<string, Schema> {
  const groups = /\.(core\.v1|meta\.v1|apps\.v1|batch\.v1|networking\.v1|rbac\.v1|policy\.v1|autoscaling\.v2)\.\w+$/;
  const keys = new Set<string>();
  for (const field of [...schemas.values()].flatMap((schema) => Object.values(schema.properties ?? {}))) {
    for (const key of (field["x-kubernetes-list-map-keys"] ?? []) as string[]) keys.add(`${idOf(field.items)}.${key}`);
  }
  const table = new Map<string, Schema>();
  for (const [id, schema] of [...schemas].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const model = modelOf(id);
    if (!model || !groups.test(id) || !schema.properties) continue;
    const names = new Set([
      ...models[model]!.attributeTypeMap!.map(({ baseName }) => baseName),
      ...fieldsInAnyRelease(id),
    ]);
    // A field that another release has and this server lacks is kept unchecked, so that pruning cannot lose it.
    const fields = [...names].map((name) => {
      const field = schema.properties![name];
      if (!field) return [name, { "x-kubernetes-preserve-unknown-fields": true }];
      // The key of a list's items must be required or have a default.
      const needsDefault = keys.has(`${id}.${name}`) && !schema.required?.includes(name);
      return [name, compact(field, needsDefault ? (field.default ?? "") : undefined)];
    });
    const properties = Object.fromEntries(fields) as Record<string, Schema>;
    const required = schema.required?.filter((name) => name in properties);
    table.set(typeName(model), { ...compact(schema), required: required?.length ? required : undefined, properties });
  }
  return table;
}

const own = process.env.KEELSON_CONTROL_PLANE ? undefined : await startControlPlane({ controllerManager: false });
try {
  const rows = await discover(own ?? (await sharedControlPlane()));
  const parts = partsOf(rows);
  const table = embeddable();
  const referenced = JSON.stringify([...table.values()]);
  for (const name of table.keys()) if (!parts.has(name) && !referenced.includes(`"$ref":"${name}"`)) table.delete(name);
  const files = {
    "api/src/built-in/kinds.generated.ts": kindsModule(rows),
    "api/src/built-in/parts.generated.ts": partsModule(parts),
    "api/src/built-in/quantities.generated.ts": quantitiesModule(),
    "api/src/built-in/embeddable.generated.ts": `${header}import type * as parts from "./parts.generated.ts";

/** The built-in types that a custom resource can embed, by name. */
export interface Embeddable {
${[...parts.keys()].flatMap((name) => (table.has(name) ? `  ${name}: parts.${name};\n` : [])).join("")}}
`,
    "manifests/src/crd/built-in.generated.ts": `${header}
/** The schemas of the embeddable built-in types, as JSON. A \`$ref\` is another one's name. */
export const builtInSchemas: Readonly<Record<string, string>> = {
${[...table].map(([name, schema]) => `  ${name}: '${JSON.stringify(schema)}',\n`).join("")}};
`,
  };
  for (const [path, text] of Object.entries(files))
    await writeFile(new URL(`../packages/${path}`, import.meta.url), text);
  console.log(`Wrote ${rows.length} kinds, ${parts.size} nested types and ${table.size} schemas.`);
} finally {
  await own?.stop();
}
