// The add-on API. Only the fields that the manager uses are spelt out; the server keeps the others too.
import { defineKind, field, z } from "keelson";
import type { ObjectOf } from "keelson";
import type { Frozen } from "keelson/api";

const api = { group: "addon.open-cluster-management.io", version: "v1alpha1", kstatus: false } as const;

const name = z.string().min(1);
const conditions = z.array(field.embedded("Condition")).optional();
const configType = { group: z.string().default(""), resource: name };
const configName = { namespace: z.string().optional(), name };
const configs = z.array(z.looseObject({ ...configType, ...configName })).optional();
const hashedConfig = z.looseObject({ ...configName, specHash: z.string().optional() }).optional();
const reference = { ...configType, desiredConfig: hashedConfig };

const rolloutStrategy = z.looseObject({
  type: z.enum(["UpdateAll", "RollingUpdate", "RollingUpdateWithCanary"]).default("UpdateAll"),
  rollingUpdate: z.looseObject({ maxConcurrency: field.intOrString().default("25%") }).optional(),
});

const placement = z.looseObject({ namespace: name, name, configs, rolloutStrategy: rolloutStrategy.optional() });

const installStrategy = z.looseObject({
  type: z.enum(["Manual", "Placements"]).default("Manual"),
  placements: field.listMap(placement, "namespace", "name").optional(),
});

const supportedConfig = z.looseObject({ ...configType, defaultConfig: z.looseObject(configName).optional() });

const installProgression = z.looseObject({
  namespace: name,
  name,
  conditions,
  configReferences: z
    .array(z.looseObject({ ...reference, lastAppliedConfig: hashedConfig, lastKnownGoodConfig: hashedConfig }))
    .optional(),
});

/** An add-on: which configs it takes, and which clusters get it. */
export const ClusterManagementAddOn = defineKind({
  ...api,
  kind: "ClusterManagementAddOn",
  scope: "Cluster",
  shortNames: ["cma"],
  spec: z
    .looseObject({
      supportedConfigs: field.listMap(supportedConfig, "group", "resource").optional(),
      installStrategy: installStrategy.optional(),
    })
    .optional(),
  status: z.looseObject({
    defaultconfigReferences: z.array(z.looseObject(reference)).optional(),
    installProgressions: z.array(installProgression).optional(),
  }),
});

const configReference = z.looseObject({
  ...reference,
  ...configName,
  lastAppliedConfig: hashedConfig,
  lastObservedGeneration: z.int().optional(),
});

/** An add-on on one cluster. It has the add-on's name, and lives in the cluster's namespace. */
export const ManagedClusterAddOn = defineKind({
  ...api,
  kind: "ManagedClusterAddOn",
  shortNames: ["mca"],
  spec: z.looseObject({ installNamespace: z.string().default("open-cluster-management-agent-addon"), configs }),
  status: z.looseObject({
    conditions,
    supportedConfigs: z.array(z.looseObject(configType)).optional(),
    configReferences: z.array(configReference).optional(),
  }),
  columns: [{ name: "Progress", type: "string", jsonPath: '.status.conditions[?(@.type=="Progressing")].reason' }],
});

/** One object for a managed cluster, of any kind. */
export const manifest = field.resource().extend({
  metadata: z.looseObject({ annotations: z.record(z.string(), z.string()).optional() }).optional(),
});

/** A config that holds an add-on's manifests. */
export const AddOnTemplate = defineKind({
  ...api,
  kind: "AddOnTemplate",
  scope: "Cluster",
  spec: z.looseObject({
    agentSpec: z.looseObject({ workload: z.looseObject({ manifests: z.array(manifest).optional() }).optional() }),
    registration: z.array(z.looseObject({})).optional(),
  }),
});

const variable = z.looseObject({ name: z.string().regex(/^[a-zA-Z_]\w*$/), value: z.string().optional() });

/** A config that holds values for a template's variables. */
export const AddOnDeploymentConfig = defineKind({
  ...api,
  kind: "AddOnDeploymentConfig",
  spec: z.looseObject({ customizedVariables: field.listMap(variable, "name").optional() }).optional(),
});

export type ClusterManagementAddOn = ObjectOf<typeof ClusterManagementAddOn>;
export type ManagedClusterAddOn = ObjectOf<typeof ManagedClusterAddOn>;
export type AddOnTemplate = ObjectOf<typeof AddOnTemplate>;
export type AddOnDeploymentConfig = ObjectOf<typeof AddOnDeploymentConfig>;
export type PlacementStrategy = Frozen<z.output<typeof placement>>;
export type InstallProgression = Frozen<z.output<typeof installProgression>>;
export type ConfigReference = Frozen<z.output<typeof configReference>>;
export type Manifest = Frozen<z.output<typeof manifest>>;

/** Whether an add-on leaves its life cycle to this manager. */
export function isManaged(cma: ClusterManagementAddOn): boolean {
  return cma.metadata.annotations?.["addon.open-cluster-management.io/lifecycle"] === "addon-manager";
}

/** The placements that choose an add-on's clusters, or `undefined` if it is installed by hand. */
export function placementsOf({ spec }: ClusterManagementAddOn): readonly PlacementStrategy[] | undefined {
  return spec?.installStrategy?.type === "Placements" ? (spec.installStrategy.placements ?? []) : undefined;
}
