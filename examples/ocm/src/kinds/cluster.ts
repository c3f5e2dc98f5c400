// The cluster API, which other parts of the hub install and write.
import { defineKind, z } from "keelson";
import type { ObjectOf } from "keelson";

const api = { group: "cluster.open-cluster-management.io", kstatus: false, preserveUnknownFields: true } as const;

/** A cluster. The hub has a namespace of the same name for it. */
export const ManagedCluster = defineKind({ ...api, version: "v1", kind: "ManagedCluster", scope: "Cluster" });

/** A rule that chooses clusters. */
export const Placement = defineKind({ ...api, version: "v1beta1", kind: "Placement" });

/** Some of the clusters that a Placement has chosen. */
export const PlacementDecision = defineKind({
  ...api,
  version: "v1beta1",
  kind: "PlacementDecision",
  status: z.looseObject({ decisions: z.array(z.looseObject({ clusterName: z.string() })) }),
});

export type PlacementDecision = ObjectOf<typeof PlacementDecision>;

/** On a decision, the name of its Placement. */
export const placementLabel = "cluster.open-cluster-management.io/placement";
