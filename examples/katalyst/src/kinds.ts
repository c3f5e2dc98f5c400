import { defineKind, field, z } from "keelson";
import type { ObjectOf } from "keelson";

export const group = "config.katalyst.kubewharf.io";

const targetType = z.object({ group: z.string(), version: z.string(), resource: z.string() });

/** Names a kind of configuration, whose objects are called targets. */
export type TargetType = z.output<typeof targetType>;

export const KatalystCustomConfig = defineKind({
  group,
  version: "v1alpha1",
  kind: "KatalystCustomConfig",
  shortNames: ["kcc"],
  description: "Registers a kind of configuration",
  spec: z.looseObject({
    targetType,
    nodeLabelSelectorAllowedKeyList: z
      .array(z.object({ priority: z.int32(), keyList: z.array(z.string()) }))
      .optional()
      .describe("For each priority, the labels that a target's selector may use"),
  }),
  status: z.looseObject({ conditions: field.conditions(), invalidTargetConfigList: z.array(z.string()).optional() }),
  columns: [
    { name: "Resource", type: "string", jsonPath: ".spec.targetType.resource" },
    { name: "Reason", type: "string", jsonPath: '.status.conditions[?(@.type=="Valid")].reason' },
    { name: "Invalid", type: "string", jsonPath: ".status.invalidTargetConfigList" },
  ],
});

export type KatalystCustomConfig = ObjectOf<typeof KatalystCustomConfig>;

const entry = z.object({
  configType: targetType,
  configNamespace: z.string(),
  configName: z.string(),
  hash: z.string(),
});

/** Tells a node's agent which target of one type to load. */
export type Entry = z.output<typeof entry>;

export const CustomNodeConfig = defineKind({
  group,
  version: "v1alpha1",
  kind: "CustomNodeConfig",
  shortNames: ["cnc"],
  scope: "Cluster",
  description: "Has the name and labels of a node, and lists the configurations that its agent should load",
  spec: z.looseObject({}).optional(),
  status: z.looseObject({ katalystCustomConfigList: z.array(entry).optional() }),
  kstatus: false,
  columns: [{ name: "Configs", type: "string", jsonPath: ".status.katalystCustomConfigList[*].configName" }],
});
