// The work API, which another part of the hub installs.
import { defineKind, field, z } from "keelson";
import type { ObjectOf } from "keelson";

/** Manifests for one cluster. That cluster's agent applies them, and reports in the conditions. */
export const ManifestWork = defineKind({
  group: "work.open-cluster-management.io",
  version: "v1",
  kind: "ManifestWork",
  kstatus: false,
  spec: z
    .looseObject({ workload: z.looseObject({ manifests: z.array(field.resource()).optional() }).optional() })
    .optional(),
  status: z.looseObject({ conditions: z.array(field.embedded("Condition")).optional() }),
});

export type ManifestWork = ObjectOf<typeof ManifestWork>;

/** On a work, the name of its add-on. */
export const addOnLabel = "open-cluster-management.io/addon-name";

/** On a hosted work, the namespace of its add-on, which is not its own. */
export const addOnNamespaceLabel = "open-cluster-management.io/addon-namespace";

/** On a work, the hashes of the configs that it was made from, as a JSON map. */
export const hashesAnnotation = "open-cluster-management.io/config-spec-hash";

/** The server sends no other works. Every controller that says this shares one watch. */
export const addOnWorks = { labelSelector: addOnLabel };
