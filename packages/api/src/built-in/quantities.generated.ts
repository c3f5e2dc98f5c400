// Written by hack/generate-kinds.ts. Do not edit.
import type * as k8s from "@kubernetes/client-node";

/** Each model that has quantities or maps of them, with those fields. */
export type QuantityModels =
  | [k8s.V1CSIStorageCapacity, "capacity" | "maximumVolumeSize"]
  | [k8s.V1CapacityRequestPolicy, "_default"]
  | [k8s.V1CapacityRequestPolicyRange, "max" | "min" | "step"]
  | [k8s.V1CapacityRequirements, "requests"]
  | [k8s.V1ContainerStatus, "allocatedResources"]
  | [k8s.V1Counter, "value"]
  | [k8s.V1DeviceCapacity, "value"]
  | [k8s.V1DeviceRequestAllocationResult, "consumedCapacity"]
  | [k8s.V1EmptyDirVolumeSource, "sizeLimit"]
  | [k8s.V1LimitRangeItem, "_default" | "defaultRequest" | "max" | "maxLimitRequestRatio" | "min"]
  | [k8s.V1NodeStatus, "allocatable" | "capacity"]
  | [k8s.V1Overhead, "podFixed"]
  | [k8s.V1PersistentVolumeClaimStatus, "allocatedResources" | "capacity"]
  | [k8s.V1PersistentVolumeSpec, "capacity"]
  | [k8s.V1PodSpec, "overhead"]
  | [k8s.V1ResourceFieldSelector, "divisor"]
  | [k8s.V1ResourceQuotaSpec, "hard"]
  | [k8s.V1ResourceQuotaStatus, "hard" | "used"]
  | [k8s.V1ResourceRequirements, "limits" | "requests"]
  | [k8s.V1VolumeResourceRequirements, "limits" | "requests"]
  | [k8s.V2HPAScalingRules, "tolerance"]
  | [k8s.V2MetricTarget, "averageValue" | "value"]
  | [k8s.V2MetricValueStatus, "averageValue" | "value"];
