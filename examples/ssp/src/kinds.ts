import { defineKind, field, z } from "keelson";
import type { ObjectOf } from "keelson";

const placement = z.looseObject({
  nodeSelector: z.record(z.string(), z.string()).optional(),
  tolerations: z.array(field.embedded("Toleration")).optional(),
  affinity: field.embedded("Affinity").optional(),
});

export const SSP = defineKind({
  group: "ssp.kubevirt.io",
  version: "v1beta1",
  kind: "SSP",
  columns: [{ name: "Phase", type: "string", jsonPath: ".status.phase" }],
  spec: z.looseObject({
    commonTemplates: z.looseObject({ namespace: z.string().describe("Where the templates go") }),
    templateValidator: z
      .looseObject({ replicas: z.int32().min(0).default(2), placement: placement.optional() })
      .optional(),
  }),
  status: z.looseObject({
    phase: z.enum(["Deploying", "Deployed", "Deleting"]).optional(),
    conditions: field.conditions(),
    paused: z.boolean().optional(),
    operatorVersion: z.string().optional(),
    targetVersion: z.string().optional(),
    observedVersion: z.string().optional(),
  }),
});

export type SSP = ObjectOf<typeof SSP>;

// Other projects install the rest.

const foreign = { kstatus: false, preserveUnknownFields: true } as const;
const anySpec = { ...foreign, spec: z.looseObject({}).optional() };

export const Infrastructure = defineKind({
  ...anySpec,
  group: "config.openshift.io",
  version: "v1",
  kind: "Infrastructure",
  scope: "Cluster",
  status: z.looseObject({ infrastructureTopology: z.string().optional() }),
});

const virtualMachine = z.looseObject({
  spec: z
    .looseObject({
      dataVolumeTemplates: z
        .array(z.looseObject({ spec: z.looseObject({ sourceRef: z.looseObject({}).optional() }) }))
        .optional(),
    })
    .optional(),
});

export const Template = defineKind({
  ...foreign,
  group: "template.openshift.io",
  version: "v1",
  kind: "Template",
  fields: {
    objects: z.array(virtualMachine).optional(),
    parameters: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).optional(),
  },
});

export type Template = ObjectOf<typeof Template>;

const monitoring = { ...anySpec, group: "monitoring.coreos.com", version: "v1" } as const;
export const PrometheusRule = defineKind({ ...monitoring, kind: "PrometheusRule" });
export const ServiceMonitor = defineKind({ ...monitoring, kind: "ServiceMonitor" });

const cdi = { ...anySpec, group: "cdi.kubevirt.io", version: "v1beta1" } as const;
export const DataVolume = defineKind({ ...cdi, kind: "DataVolume" });
export const DataSource = defineKind({ ...cdi, kind: "DataSource" });
export const DataImportCron = defineKind({ ...cdi, kind: "DataImportCron" });
