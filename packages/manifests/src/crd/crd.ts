// From a kind to its CRD. schema.ts translates each zod schema, with scalars.ts, unions.ts and pattern.ts.
//
// A check is never dropped silently: one that a CRD cannot express is an error that names the field, unless a webhook
// enforces that version.
import { copy } from "@keelson/api";
import type { InputOf, Kind, KindDefinition, PrinterColumn, VersionDefinition } from "@keelson/api";
import type {
  CustomResourceDefinition,
  CustomResourceDefinitionSpec,
  CustomResourceDefinitionVersion,
  JSONSchemaProps,
} from "@keelson/api/kinds";
import { allowConditionsOnly } from "./conditions-only.ts";
import { refuse } from "./location.ts";
import type { Node, SchemaLocation } from "./location.ts";
import { objectOf } from "./schema.ts";

/** A CustomResourceDefinition, ready to be applied. */
export type Crd = InputOf<typeof CustomResourceDefinition> & {
  readonly apiVersion: "apiextensions.k8s.io/v1";
  readonly kind: "CustomResourceDefinition";
  readonly metadata: { readonly name: string };
  readonly spec: CustomResourceDefinitionSpec;
};

/** Options of `crdOf`. */
export interface CrdOptions {
  /** The versions whose `Kind.check` a webhook enforces. Their checks that only zod can make are left out, not refused. */
  readonly enforcedVersions?: readonly string[];
}

const conditions: JSONSchemaProps = {
  description: "What the controller has observed.",
  type: "array",
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["type"],
  items: {
    type: "object",
    required: ["type", "status", "reason", "message", "lastTransitionTime"],
    properties: {
      type: {
        type: "string",
        maxLength: 316,
        pattern: String.raw`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$`,
      },
      status: { type: "string", enum: ["True", "False", "Unknown"] },
      reason: { type: "string", minLength: 1, maxLength: 1024, pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$" },
      message: { type: "string", maxLength: 32_768 },
      lastTransitionTime: { type: "string", format: "date-time" },
      observedGeneration: { type: "integer", format: "int64", minimum: 0 },
    },
  },
};

const observedGeneration: JSONSchemaProps = {
  description: "The generation that this status describes, or -1 until a controller has seen the object.",
  type: "integer",
  format: "int64",
  default: -1,
};

const readyColumns: readonly PrinterColumn[] = [
  { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: "Reason", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
];

const ageColumn: PrinterColumn = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

/**
 * The CRD of a defined kind, with all its versions and no conversion stanza; or an imported kind's, unchanged. Throws,
 * naming the field, where a CRD would accept more than the kind's schema does.
 *
 * @example
 * ```ts
 * process.stdout.write(toYaml([crdOf(Site)]));
 * ```
 */
export function crdOf(kind: Kind, options: CrdOptions = {}): Crd {
  const definition = kind.definition?.();
  if (definition === undefined) {
    throw new Error(`${kind.kind} has no CRD to install: only kinds from defineKind or "keelson import" have one.`);
  }
  if (typeof definition === "string") return JSON.parse(definition) as Crd;
  const { group, singular = kind.kind.toLowerCase(), shortNames, categories, labels, annotations } = definition;
  if (/(^|\.)(k8s|kubernetes)\.io$/.test(group) && !annotations?.["api-approved.kubernetes.io"]) {
    throw new Error(
      `Cannot make a CRD for ${kind.kind}: Kubernetes reserves the group ${group}. Use a domain of your own, or give the annotation api-approved.kubernetes.io.`,
    );
  }
  const versions = Object.entries({ [definition.version]: definition, ...definition.versions });
  return copy({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${kind.plural}.${group}`, ...(labels && { labels }), ...(annotations && { annotations }) },
    spec: {
      group,
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        plural: kind.plural,
        singular,
        ...(shortNames?.length ? { shortNames } : {}),
        ...(categories?.length ? { categories } : {}),
      },
      scope: kind.scope,
      versions: versions.map(([name, version]) => versionOf(definition, name, version, options)),
    },
  } as const) as Crd;
}

/** Ready and Reason, the kind's own columns, then Age. One of its own stands in for the usual one of that name. */
function columnsOf(own: readonly PrinterColumn[], ready: boolean): PrinterColumn[] {
  const lacking = (usual: readonly PrinterColumn[]): PrinterColumn[] =>
    usual.filter(({ name }) => !own.some((each) => each.name.toLowerCase() === name.toLowerCase()));
  const columns = [...(ready ? lacking(readyColumns) : []), ...own];
  // The server prints Age by itself only where there is no other column.
  return columns.length > 0 ? [...columns, ...lacking([ageColumn])] : [];
}

function versionOf(
  definition: KindDefinition,
  name: string,
  version: VersionDefinition,
  options: CrdOptions,
): CustomResourceDefinitionVersion {
  const { kstatus = true, statusSubresource = true, scale, deprecated, selectableFields } = version;
  const refinements = options.enforcedVersions?.includes(name) ? "enforced" : "unenforced";
  const location: SchemaLocation = { kind: `${definition.kind} ${name}`, path: "", refinements, within: [] };
  const root = rootOf(version, location);
  const paths = [
    scale?.specReplicasPath,
    scale?.statusReplicasPath,
    scale?.labelSelectorPath,
    ...(selectableFields ?? []),
  ];
  for (const path of paths) if (path !== undefined) checkPath(root, path, location);
  const subresources = { ...(root.properties?.status && statusSubresource && { status: {} }), ...(scale && { scale }) };
  const columns = columnsOf(version.columns ?? [], kstatus && !version.status?.shape.conditions);
  return {
    name,
    served: version.served ?? true,
    storage: name === (definition.storageVersion ?? definition.version),
    ...(deprecated ? { deprecated: true } : {}),
    ...(deprecated && deprecated !== true ? { deprecationWarning: deprecated } : {}),
    ...(columns.length > 0 && { additionalPrinterColumns: columns }),
    ...(selectableFields && { selectableFields: selectableFields.map((jsonPath) => ({ jsonPath })) }),
    ...(Object.keys(subresources).length > 0 && { subresources }),
    schema: { openAPIV3Schema: root },
  };
}

function rootOf(version: VersionDefinition, location: SchemaLocation): Node {
  const { spec, status, fields, description, rules, kstatus = true } = version;
  const node = objectOf({ ...(spec && { spec }), ...fields, ...(status && { status }) }, location);
  const required = node.required?.filter((name) => name !== "status") ?? [];
  return {
    ...(description && { description }),
    type: "object",
    ...(required.length > 0 && { required }),
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object" },
      ...node.properties,
      ...(kstatus && { status: withKstatus(node.properties?.status ?? { type: "object" }, rules, location) }),
    },
    ...(version.preserveUnknownFields && { "x-kubernetes-preserve-unknown-fields": true }),
    ...(rules?.length ? { "x-kubernetes-validations": rules } : {}),
  };
}

function withKstatus(status: Node, rootRules: VersionDefinition["rules"], location: SchemaLocation): Node {
  if (status.additionalProperties) {
    refuse(
      { ...location, path: "status" },
      "has a catchall, which leaves no room for conditions",
      "Say kstatus: false",
    );
  }
  // Without a default, an object that no controller has seen looks current to kstatus. The server validates defaults,
  // so a status that demands more cannot have one.
  const defaulted = !status.properties?.observedGeneration && !status.required && !status["x-kubernetes-validations"];
  // A rule on the whole object counts on the required fields, and cannot be set aside. Controllers give them placeholders.
  const relied = rootRules?.some(({ rule }) => /\.\??status\b/.test(rule)) && status.required;
  return {
    ...(relied ? status : allowConditionsOnly(status)),
    properties: { ...status.properties, conditions, observedGeneration, ...status.properties },
    ...(defaulted && { default: { observedGeneration: -1 } }),
  };
}

function checkPath(root: Node, path: string, location: SchemaLocation): void {
  let node: Node | undefined = root;
  for (const name of path.split(".").slice(1)) {
    const next: Node | undefined = node?.properties?.[name];
    if (!next && (node?.["x-kubernetes-preserve-unknown-fields"] || node?.additionalProperties)) return;
    node = next;
  }
  if (!node || !path.startsWith(".")) {
    refuse(
      { ...location, path },
      "is named by scale or selectableFields but is not a field",
      "Give a path such as .spec.replicas",
    );
  }
}
