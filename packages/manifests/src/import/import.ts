// From a CRD to a TypeScript module. types.ts writes the types.
//
// A CRD is untrusted input: its names are checked before they go into source code or a file's name.
import { isDnsLabel, isDnsSubdomain } from "@keelson/api";
import type { KubeInput, StatusShape } from "@keelson/api";
import type { CustomResourceDefinitionVersion, JSONSchemaProps } from "@keelson/api/kinds";
import type { Crd } from "../crd/crd.ts";
import { docComment, membersOf } from "./types.ts";

/** The first line of every module that `importCrd` writes. */
export const importedHeader = "// Written by `keelson import`. Do not edit.";

/** A TypeScript module for one CRD. */
export interface ImportedModule {
  /** The CRD's name, and `.ts`. */
  readonly fileName: string;
  /** The module's TypeScript text. */
  readonly source: string;
}

const reserved =
  /^(any|arguments|as|await|bigint|boolean|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|eval|export|extends|false|finally|for|function|globalThis|if|implements|import|in|infer|instanceof|interface|keyof|let|never|new|null|number|object|package|private|protected|public|readonly|return|static|string|super|switch|symbol|this|throw|true|try|typeof|undefined|unique|unknown|var|void|while|with|yield)$/;

/**
 * A module that exports a CRD's kind, as a value and a type of its own name. That is the storage version if it is
 * served, and every served version is under `versions`. Importing the module runs no other code and parses nothing.
 *
 * @example
 * ```ts
 * const { fileName, source } = importCrd(crdOf(Site));
 * ```
 */
export function importCrd(object: KubeInput): ImportedModule {
  const crd = checked(object);
  const { group, names, scope, versions } = crd.spec;
  const served = versions.some((version) => version.served) ? versions.filter((version) => version.served) : versions;
  const main = served.find((version) => version.storage) ?? served[0]!;
  // Our own names start with "$", which a kind's cannot.
  const name = reserved.test(names.kind) ? `${names.kind}_` : names.kind.replaceAll("-", "_");
  const local = (version: CustomResourceDefinitionVersion): string => `$${version.name.replaceAll("-", "_")}`;
  const sections = served.map((version) => {
    const schema = version.schema?.openAPIV3Schema ?? { "x-kubernetes-preserve-unknown-fields": true };
    const apiVersion = `${group}/${version.name}`;
    const envelope = (mark: string, meta: string): Record<string, string> => ({
      apiVersion: `apiVersion${mark}: "${apiVersion}"`,
      kind: `kind${mark}: "${names.kind}"`,
      metadata: `metadata${mark}: ${meta}`,
    });
    // A write outside the status subresource ignores the status, so it is never demanded.
    const required = schema.required?.filter((field) => field !== "status" || !version.subresources?.status);
    const root = { ...schema, required };
    const status = statusShapeOf(schema, Boolean(version.subresources?.status));
    const row = { group, version: version.name, apiVersion, kind: names.kind, plural: names.plural, scope, status };
    const fields = Object.entries(row).flatMap(([key, value]) =>
      value ? `  ${key}: ${JSON.stringify(value)},\n` : [],
    );
    const id = local(version);
    return `type ${name}${id} = {
${membersOf(root, "read", "  ", envelope("", scope === "Cluster" ? "$_Meta" : "$_Meta & { readonly namespace: string }"))}};

type ${name}${id}$Input = {
${membersOf(root, "write", "  ", envelope("?", "$_InputMeta"))}};

const ${id}$: $.Kind<${name}${id}, ${name}${id}$Input> = {
${fields.join("")}  definition: () => $crd,
};
`;
  });
  const doc = docComment(main.schema?.openAPIV3Schema?.description ?? `${names.kind} of ${group}.`, "");
  const source = `${importedHeader}
import type * as $ from "keelson";

type $_Meta = $.KubeObject["metadata"];
type $_InputMeta = $.InputOf<$.Kind>["metadata"] & { readonly creationTimestamp?: string | null };

${sections.join("\n")}
${doc}export type ${name} = ${name}${local(main)};

${doc}export const ${name} = {
  ...${local(main)}$,
  versions: { ${served.map((version) => `"${version.name}": ${local(version)}$`).join(", ")} },
} as const;

const $crd: string = ${JSON.stringify(JSON.stringify(installable(crd)))};
`;
  return { fileName: `${crd.metadata.name}.ts`, source };
}

function statusShapeOf(root: JSONSchemaProps, subresource: boolean): StatusShape | undefined {
  const status = root.properties?.status;
  if (!status) return root["x-kubernetes-preserve-unknown-fields"] ? { subresource } : undefined;
  const condition = status.properties?.conditions?.items;
  return { subresource, fields: keptFields(status), conditionFields: condition && keptFields(condition) };
}

function keptFields(schema: JSONSchemaProps): string[] | undefined {
  const open = schema["x-kubernetes-preserve-unknown-fields"] || schema.additionalProperties;
  return open ? undefined : Object.keys(schema.properties ?? {});
}

/** A CRD from a cluster, less what only that cluster's copy has. One from a file is left as it is. */
function installable(crd: Crd): object {
  if (!crd.metadata.uid && !crd.metadata.resourceVersion) return crd;
  const { name, labels } = crd.metadata;
  const { "kubectl.kubernetes.io/last-applied-configuration": _, ...rest } = crd.metadata.annotations ?? {};
  const annotations = Object.keys(rest).length > 0 ? rest : undefined;
  return { apiVersion: crd.apiVersion, kind: crd.kind, metadata: { name, labels, annotations }, spec: crd.spec };
}

/** These names go into source code and a file's name, so they are held to the server's rules. */
function checked(object: KubeInput): Crd {
  const fail = (why: string): never => {
    throw new Error(`Cannot import ${JSON.stringify(object.metadata?.name ?? "an object without a name")}: ${why}.`);
  };
  if (object.kind !== "CustomResourceDefinition") fail("it is not a CustomResourceDefinition");
  if (object.apiVersion !== "apiextensions.k8s.io/v1") fail("only apiextensions.k8s.io/v1 is supported");
  const { group, names, scope, versions } = (object as Partial<Crd>).spec ?? fail("it has no spec");
  const isName = (text: unknown): boolean => typeof text === "string" && isDnsLabel(text) && /^[a-z]/.test(text);
  if (typeof group !== "string" || !isDnsSubdomain(group)) fail("spec.group is not a domain name");
  if (typeof names?.kind !== "string" || !isName(names.kind.toLowerCase())) fail("spec.names.kind is not a valid name");
  if (!isName(names.plural)) fail("spec.names.plural is not a valid name");
  if (object.metadata?.name !== `${names.plural}.${group}`) fail(`its name must be ${names.plural}.${group}`);
  if (scope !== "Namespaced" && scope !== "Cluster") fail("spec.scope must be Namespaced or Cluster");
  if (!Array.isArray(versions) || versions.length === 0) fail("spec.versions is empty");
  if (!versions.every((version) => isName(version?.name))) fail("one of spec.versions has no valid name");
  if (new Set(versions.map(({ name }) => name)).size < versions.length) fail("two of spec.versions have one name");
  return object as Crd;
}
