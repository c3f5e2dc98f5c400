// Written by hack/generate-kinds.ts. Do not edit.
import type * as k8s from "@kubernetes/client-node";
import { builtIn } from "./built-in.ts";
import type { Kind } from "../kind/kind.ts";
import type { NamespacedMeta, ObjectMeta } from "../meta/object.ts";
import type { Stored, Written } from "./wire.ts";

/** A stored `apiregistration.k8s.io/v1` APIService. */
export type APIService = Stored<k8s.V1APIService, "apiregistration.k8s.io/v1", "APIService", ObjectMeta>;
/** The cluster-scoped kind APIService of `apiregistration.k8s.io/v1`. */
export const APIService: Kind<APIService, Written<k8s.V1APIService, "apiregistration.k8s.io/v1", "APIService">> = builtIn("apiregistration.k8s.io/v1", "APIService", "apiservices", "Cluster", {"subresource":true,"fields":["conditions"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `v1` Binding. */
export type Binding = Stored<k8s.V1Binding, "v1", "Binding", NamespacedMeta>;
/** The namespaced kind Binding of `v1`. */
export const Binding: Kind<Binding, Written<k8s.V1Binding, "v1", "Binding">> = builtIn("v1", "Binding", "bindings", "Namespaced");

/** A stored `storage.k8s.io/v1` CSIDriver. */
export type CSIDriver = Stored<k8s.V1CSIDriver, "storage.k8s.io/v1", "CSIDriver", ObjectMeta>;
/** The cluster-scoped kind CSIDriver of `storage.k8s.io/v1`. */
export const CSIDriver: Kind<CSIDriver, Written<k8s.V1CSIDriver, "storage.k8s.io/v1", "CSIDriver">> = builtIn("storage.k8s.io/v1", "CSIDriver", "csidrivers", "Cluster");

/** A stored `storage.k8s.io/v1` CSINode. */
export type CSINode = Stored<k8s.V1CSINode, "storage.k8s.io/v1", "CSINode", ObjectMeta>;
/** The cluster-scoped kind CSINode of `storage.k8s.io/v1`. */
export const CSINode: Kind<CSINode, Written<k8s.V1CSINode, "storage.k8s.io/v1", "CSINode">> = builtIn("storage.k8s.io/v1", "CSINode", "csinodes", "Cluster");

/** A stored `storage.k8s.io/v1` CSIStorageCapacity. */
export type CSIStorageCapacity = Stored<k8s.V1CSIStorageCapacity, "storage.k8s.io/v1", "CSIStorageCapacity", NamespacedMeta>;
/** The namespaced kind CSIStorageCapacity of `storage.k8s.io/v1`. */
export const CSIStorageCapacity: Kind<CSIStorageCapacity, Written<k8s.V1CSIStorageCapacity, "storage.k8s.io/v1", "CSIStorageCapacity">> = builtIn("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities", "Namespaced");

/** A stored `certificates.k8s.io/v1` CertificateSigningRequest. */
export type CertificateSigningRequest = Stored<k8s.V1CertificateSigningRequest, "certificates.k8s.io/v1", "CertificateSigningRequest", ObjectMeta>;
/** The cluster-scoped kind CertificateSigningRequest of `certificates.k8s.io/v1`. */
export const CertificateSigningRequest: Kind<CertificateSigningRequest, Written<k8s.V1CertificateSigningRequest, "certificates.k8s.io/v1", "CertificateSigningRequest">> = builtIn("certificates.k8s.io/v1", "CertificateSigningRequest", "certificatesigningrequests", "Cluster", {"subresource":true,"fields":["certificate","conditions"],"conditionFields":["lastTransitionTime","lastUpdateTime","message","reason","status","type"]});

/** A stored `rbac.authorization.k8s.io/v1` ClusterRole. */
export type ClusterRole = Stored<k8s.V1ClusterRole, "rbac.authorization.k8s.io/v1", "ClusterRole", ObjectMeta>;
/** The cluster-scoped kind ClusterRole of `rbac.authorization.k8s.io/v1`. */
export const ClusterRole: Kind<ClusterRole, Written<k8s.V1ClusterRole, "rbac.authorization.k8s.io/v1", "ClusterRole">> = builtIn("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", "Cluster");

/** A stored `rbac.authorization.k8s.io/v1` ClusterRoleBinding. */
export type ClusterRoleBinding = Stored<k8s.V1ClusterRoleBinding, "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", ObjectMeta>;
/** The cluster-scoped kind ClusterRoleBinding of `rbac.authorization.k8s.io/v1`. */
export const ClusterRoleBinding: Kind<ClusterRoleBinding, Written<k8s.V1ClusterRoleBinding, "rbac.authorization.k8s.io/v1", "ClusterRoleBinding">> = builtIn("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", "Cluster");

/** A stored `v1` ComponentStatus. */
export type ComponentStatus = Stored<k8s.V1ComponentStatus, "v1", "ComponentStatus", ObjectMeta>;
/** The cluster-scoped kind ComponentStatus of `v1`. */
export const ComponentStatus: Kind<ComponentStatus, Written<k8s.V1ComponentStatus, "v1", "ComponentStatus">> = builtIn("v1", "ComponentStatus", "componentstatuses", "Cluster");

/** A stored `v1` ConfigMap. */
export type ConfigMap = Stored<k8s.V1ConfigMap, "v1", "ConfigMap", NamespacedMeta>;
/** The namespaced kind ConfigMap of `v1`. */
export const ConfigMap: Kind<ConfigMap, Written<k8s.V1ConfigMap, "v1", "ConfigMap">> = builtIn("v1", "ConfigMap", "configmaps", "Namespaced");

/** A stored `apps/v1` ControllerRevision. */
export type ControllerRevision = Stored<k8s.V1ControllerRevision, "apps/v1", "ControllerRevision", NamespacedMeta>;
/** The namespaced kind ControllerRevision of `apps/v1`. */
export const ControllerRevision: Kind<ControllerRevision, Written<k8s.V1ControllerRevision, "apps/v1", "ControllerRevision">> = builtIn("apps/v1", "ControllerRevision", "controllerrevisions", "Namespaced");

/** A stored `v1` Event. */
export type CoreEvent = Stored<k8s.CoreV1Event, "v1", "Event", NamespacedMeta>;
/** The namespaced kind Event of `v1`. */
export const CoreEvent: Kind<CoreEvent, Written<k8s.CoreV1Event, "v1", "Event">> = builtIn("v1", "Event", "events", "Namespaced");

/** A stored `batch/v1` CronJob. */
export type CronJob = Stored<k8s.V1CronJob, "batch/v1", "CronJob", NamespacedMeta>;
/** The namespaced kind CronJob of `batch/v1`. */
export const CronJob: Kind<CronJob, Written<k8s.V1CronJob, "batch/v1", "CronJob">> = builtIn("batch/v1", "CronJob", "cronjobs", "Namespaced", {"subresource":true,"fields":["active","lastScheduleTime","lastSuccessfulTime"]});

/** A stored `apiextensions.k8s.io/v1` CustomResourceDefinition. */
export type CustomResourceDefinition = Stored<k8s.V1CustomResourceDefinition, "apiextensions.k8s.io/v1", "CustomResourceDefinition", ObjectMeta>;
/** The cluster-scoped kind CustomResourceDefinition of `apiextensions.k8s.io/v1`. */
export const CustomResourceDefinition: Kind<CustomResourceDefinition, Written<k8s.V1CustomResourceDefinition, "apiextensions.k8s.io/v1", "CustomResourceDefinition">> = builtIn("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", "Cluster", {"subresource":true,"fields":["acceptedNames","conditions","storedVersions"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `apps/v1` DaemonSet. */
export type DaemonSet = Stored<k8s.V1DaemonSet, "apps/v1", "DaemonSet", NamespacedMeta>;
/** The namespaced kind DaemonSet of `apps/v1`. */
export const DaemonSet: Kind<DaemonSet, Written<k8s.V1DaemonSet, "apps/v1", "DaemonSet">> = builtIn("apps/v1", "DaemonSet", "daemonsets", "Namespaced", {"subresource":true,"fields":["collisionCount","conditions","currentNumberScheduled","desiredNumberScheduled","numberAvailable","numberMisscheduled","numberReady","numberUnavailable","observedGeneration","updatedNumberScheduled"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `apps/v1` Deployment. */
export type Deployment = Stored<k8s.V1Deployment, "apps/v1", "Deployment", NamespacedMeta>;
/** The namespaced kind Deployment of `apps/v1`. */
export const Deployment: Kind<Deployment, Written<k8s.V1Deployment, "apps/v1", "Deployment">> = builtIn("apps/v1", "Deployment", "deployments", "Namespaced", {"subresource":true,"fields":["availableReplicas","collisionCount","conditions","observedGeneration","readyReplicas","replicas","terminatingReplicas","unavailableReplicas","updatedReplicas"],"conditionFields":["lastTransitionTime","lastUpdateTime","message","reason","status","type"]});

/** A stored `resource.k8s.io/v1` DeviceClass. */
export type DeviceClass = Stored<k8s.V1DeviceClass, "resource.k8s.io/v1", "DeviceClass", ObjectMeta>;
/** The cluster-scoped kind DeviceClass of `resource.k8s.io/v1`. */
export const DeviceClass: Kind<DeviceClass, Written<k8s.V1DeviceClass, "resource.k8s.io/v1", "DeviceClass">> = builtIn("resource.k8s.io/v1", "DeviceClass", "deviceclasses", "Cluster");

/** A stored `discovery.k8s.io/v1` EndpointSlice. */
export type EndpointSlice = Stored<k8s.V1EndpointSlice, "discovery.k8s.io/v1", "EndpointSlice", NamespacedMeta>;
/** The namespaced kind EndpointSlice of `discovery.k8s.io/v1`. */
export const EndpointSlice: Kind<EndpointSlice, Written<k8s.V1EndpointSlice, "discovery.k8s.io/v1", "EndpointSlice">> = builtIn("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", "Namespaced");

/** A stored `v1` Endpoints. */
export type Endpoints = Stored<k8s.V1Endpoints, "v1", "Endpoints", NamespacedMeta>;
/** The namespaced kind Endpoints of `v1`. */
export const Endpoints: Kind<Endpoints, Written<k8s.V1Endpoints, "v1", "Endpoints">> = builtIn("v1", "Endpoints", "endpoints", "Namespaced");

/** A stored `events.k8s.io/v1` Event. */
export type Event = Stored<k8s.EventsV1Event, "events.k8s.io/v1", "Event", NamespacedMeta>;
/** The namespaced kind Event of `events.k8s.io/v1`. */
export const Event: Kind<Event, Written<k8s.EventsV1Event, "events.k8s.io/v1", "Event">> = builtIn("events.k8s.io/v1", "Event", "events", "Namespaced");

/** A stored `flowcontrol.apiserver.k8s.io/v1` FlowSchema. */
export type FlowSchema = Stored<k8s.V1FlowSchema, "flowcontrol.apiserver.k8s.io/v1", "FlowSchema", ObjectMeta>;
/** The cluster-scoped kind FlowSchema of `flowcontrol.apiserver.k8s.io/v1`. */
export const FlowSchema: Kind<FlowSchema, Written<k8s.V1FlowSchema, "flowcontrol.apiserver.k8s.io/v1", "FlowSchema">> = builtIn("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", "flowschemas", "Cluster", {"subresource":true,"fields":["conditions"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `autoscaling/v2` HorizontalPodAutoscaler. */
export type HorizontalPodAutoscaler = Stored<k8s.V2HorizontalPodAutoscaler, "autoscaling/v2", "HorizontalPodAutoscaler", NamespacedMeta>;
/** The namespaced kind HorizontalPodAutoscaler of `autoscaling/v2`. */
export const HorizontalPodAutoscaler: Kind<HorizontalPodAutoscaler, Written<k8s.V2HorizontalPodAutoscaler, "autoscaling/v2", "HorizontalPodAutoscaler">> = builtIn("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", "Namespaced", {"subresource":true,"fields":["conditions","currentMetrics","currentReplicas","desiredReplicas","lastScaleTime","observedGeneration"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `autoscaling/v1` HorizontalPodAutoscaler. */
export type HorizontalPodAutoscalerV1 = Stored<k8s.V1HorizontalPodAutoscaler, "autoscaling/v1", "HorizontalPodAutoscaler", NamespacedMeta>;
/** The namespaced kind HorizontalPodAutoscaler of `autoscaling/v1`. */
export const HorizontalPodAutoscalerV1: Kind<HorizontalPodAutoscalerV1, Written<k8s.V1HorizontalPodAutoscaler, "autoscaling/v1", "HorizontalPodAutoscaler">> = builtIn("autoscaling/v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers", "Namespaced", {"subresource":true,"fields":["currentCPUUtilizationPercentage","currentReplicas","desiredReplicas","lastScaleTime","observedGeneration"]});

/** A stored `networking.k8s.io/v1` IPAddress. */
export type IPAddress = Stored<k8s.V1IPAddress, "networking.k8s.io/v1", "IPAddress", ObjectMeta>;
/** The cluster-scoped kind IPAddress of `networking.k8s.io/v1`. */
export const IPAddress: Kind<IPAddress, Written<k8s.V1IPAddress, "networking.k8s.io/v1", "IPAddress">> = builtIn("networking.k8s.io/v1", "IPAddress", "ipaddresses", "Cluster");

/** A stored `networking.k8s.io/v1` Ingress. */
export type Ingress = Stored<k8s.V1Ingress, "networking.k8s.io/v1", "Ingress", NamespacedMeta>;
/** The namespaced kind Ingress of `networking.k8s.io/v1`. */
export const Ingress: Kind<Ingress, Written<k8s.V1Ingress, "networking.k8s.io/v1", "Ingress">> = builtIn("networking.k8s.io/v1", "Ingress", "ingresses", "Namespaced", {"subresource":true,"fields":["loadBalancer"]});

/** A stored `networking.k8s.io/v1` IngressClass. */
export type IngressClass = Stored<k8s.V1IngressClass, "networking.k8s.io/v1", "IngressClass", ObjectMeta>;
/** The cluster-scoped kind IngressClass of `networking.k8s.io/v1`. */
export const IngressClass: Kind<IngressClass, Written<k8s.V1IngressClass, "networking.k8s.io/v1", "IngressClass">> = builtIn("networking.k8s.io/v1", "IngressClass", "ingressclasses", "Cluster");

/** A stored `batch/v1` Job. */
export type Job = Stored<k8s.V1Job, "batch/v1", "Job", NamespacedMeta>;
/** The namespaced kind Job of `batch/v1`. */
export const Job: Kind<Job, Written<k8s.V1Job, "batch/v1", "Job">> = builtIn("batch/v1", "Job", "jobs", "Namespaced", {"subresource":true,"fields":["active","completedIndexes","completionTime","conditions","failed","failedIndexes","ready","startTime","succeeded","terminating","uncountedTerminatedPods"],"conditionFields":["lastProbeTime","lastTransitionTime","message","reason","status","type"]});

/** A stored `coordination.k8s.io/v1` Lease. */
export type Lease = Stored<k8s.V1Lease, "coordination.k8s.io/v1", "Lease", NamespacedMeta>;
/** The namespaced kind Lease of `coordination.k8s.io/v1`. */
export const Lease: Kind<Lease, Written<k8s.V1Lease, "coordination.k8s.io/v1", "Lease">> = builtIn("coordination.k8s.io/v1", "Lease", "leases", "Namespaced");

/** A stored `v1` LimitRange. */
export type LimitRange = Stored<k8s.V1LimitRange, "v1", "LimitRange", NamespacedMeta>;
/** The namespaced kind LimitRange of `v1`. */
export const LimitRange: Kind<LimitRange, Written<k8s.V1LimitRange, "v1", "LimitRange">> = builtIn("v1", "LimitRange", "limitranges", "Namespaced");

/** A stored `authorization.k8s.io/v1` LocalSubjectAccessReview. */
export type LocalSubjectAccessReview = Stored<k8s.V1LocalSubjectAccessReview, "authorization.k8s.io/v1", "LocalSubjectAccessReview", NamespacedMeta>;
/** The namespaced kind LocalSubjectAccessReview of `authorization.k8s.io/v1`. */
export const LocalSubjectAccessReview: Kind<LocalSubjectAccessReview, Written<k8s.V1LocalSubjectAccessReview, "authorization.k8s.io/v1", "LocalSubjectAccessReview">> = builtIn("authorization.k8s.io/v1", "LocalSubjectAccessReview", "localsubjectaccessreviews", "Namespaced", {"subresource":false,"fields":["allowed","denied","evaluationError","reason"]});

/** A stored `admissionregistration.k8s.io/v1` MutatingWebhookConfiguration. */
export type MutatingWebhookConfiguration = Stored<k8s.V1MutatingWebhookConfiguration, "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", ObjectMeta>;
/** The cluster-scoped kind MutatingWebhookConfiguration of `admissionregistration.k8s.io/v1`. */
export const MutatingWebhookConfiguration: Kind<MutatingWebhookConfiguration, Written<k8s.V1MutatingWebhookConfiguration, "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration">> = builtIn("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "Cluster");

/** A stored `v1` Namespace. */
export type Namespace = Stored<k8s.V1Namespace, "v1", "Namespace", ObjectMeta>;
/** The cluster-scoped kind Namespace of `v1`. */
export const Namespace: Kind<Namespace, Written<k8s.V1Namespace, "v1", "Namespace">> = builtIn("v1", "Namespace", "namespaces", "Cluster", {"subresource":true,"fields":["conditions","phase"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `networking.k8s.io/v1` NetworkPolicy. */
export type NetworkPolicy = Stored<k8s.V1NetworkPolicy, "networking.k8s.io/v1", "NetworkPolicy", NamespacedMeta>;
/** The namespaced kind NetworkPolicy of `networking.k8s.io/v1`. */
export const NetworkPolicy: Kind<NetworkPolicy, Written<k8s.V1NetworkPolicy, "networking.k8s.io/v1", "NetworkPolicy">> = builtIn("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", "Namespaced");

/** A stored `v1` Node. */
export type Node = Stored<k8s.V1Node, "v1", "Node", ObjectMeta>;
/** The cluster-scoped kind Node of `v1`. */
export const Node: Kind<Node, Written<k8s.V1Node, "v1", "Node">> = builtIn("v1", "Node", "nodes", "Cluster", {"subresource":true,"fields":["addresses","allocatable","capacity","conditions","config","daemonEndpoints","features","images","nodeInfo","phase","runtimeHandlers","volumesAttached","volumesInUse"],"conditionFields":["lastHeartbeatTime","lastTransitionTime","message","reason","status","type"]});

/** A stored `v1` PersistentVolume. */
export type PersistentVolume = Stored<k8s.V1PersistentVolume, "v1", "PersistentVolume", ObjectMeta>;
/** The cluster-scoped kind PersistentVolume of `v1`. */
export const PersistentVolume: Kind<PersistentVolume, Written<k8s.V1PersistentVolume, "v1", "PersistentVolume">> = builtIn("v1", "PersistentVolume", "persistentvolumes", "Cluster", {"subresource":true,"fields":["lastPhaseTransitionTime","message","phase","reason"]});

/** A stored `v1` PersistentVolumeClaim. */
export type PersistentVolumeClaim = Stored<k8s.V1PersistentVolumeClaim, "v1", "PersistentVolumeClaim", NamespacedMeta>;
/** The namespaced kind PersistentVolumeClaim of `v1`. */
export const PersistentVolumeClaim: Kind<PersistentVolumeClaim, Written<k8s.V1PersistentVolumeClaim, "v1", "PersistentVolumeClaim">> = builtIn("v1", "PersistentVolumeClaim", "persistentvolumeclaims", "Namespaced", {"subresource":true,"fields":["accessModes","allocatedResourceStatuses","allocatedResources","capacity","conditions","currentVolumeAttributesClassName","modifyVolumeStatus","phase"],"conditionFields":["lastProbeTime","lastTransitionTime","message","reason","status","type"]});

/** A stored `v1` Pod. */
export type Pod = Stored<k8s.V1Pod, "v1", "Pod", NamespacedMeta>;
/** The namespaced kind Pod of `v1`. */
export const Pod: Kind<Pod, Written<k8s.V1Pod, "v1", "Pod">> = builtIn("v1", "Pod", "pods", "Namespaced", {"subresource":true,"fields":["conditions","containerStatuses","ephemeralContainerStatuses","extendedResourceClaimStatus","hostIP","hostIPs","initContainerStatuses","message","nominatedNodeName","observedGeneration","phase","podIP","podIPs","qosClass","reason","resize","resourceClaimStatuses","startTime"],"conditionFields":["lastProbeTime","lastTransitionTime","message","observedGeneration","reason","status","type"]});

/** A stored `policy/v1` PodDisruptionBudget. */
export type PodDisruptionBudget = Stored<k8s.V1PodDisruptionBudget, "policy/v1", "PodDisruptionBudget", NamespacedMeta>;
/** The namespaced kind PodDisruptionBudget of `policy/v1`. */
export const PodDisruptionBudget: Kind<PodDisruptionBudget, Written<k8s.V1PodDisruptionBudget, "policy/v1", "PodDisruptionBudget">> = builtIn("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", "Namespaced", {"subresource":true,"fields":["conditions","currentHealthy","desiredHealthy","disruptedPods","disruptionsAllowed","expectedPods","observedGeneration"],"conditionFields":["lastTransitionTime","message","observedGeneration","reason","status","type"]});

/** A stored `v1` PodTemplate. */
export type PodTemplate = Stored<k8s.V1PodTemplate, "v1", "PodTemplate", NamespacedMeta>;
/** The namespaced kind PodTemplate of `v1`. */
export const PodTemplate: Kind<PodTemplate, Written<k8s.V1PodTemplate, "v1", "PodTemplate">> = builtIn("v1", "PodTemplate", "podtemplates", "Namespaced");

/** A stored `scheduling.k8s.io/v1` PriorityClass. */
export type PriorityClass = Stored<k8s.V1PriorityClass, "scheduling.k8s.io/v1", "PriorityClass", ObjectMeta>;
/** The cluster-scoped kind PriorityClass of `scheduling.k8s.io/v1`. */
export const PriorityClass: Kind<PriorityClass, Written<k8s.V1PriorityClass, "scheduling.k8s.io/v1", "PriorityClass">> = builtIn("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", "Cluster");

/** A stored `flowcontrol.apiserver.k8s.io/v1` PriorityLevelConfiguration. */
export type PriorityLevelConfiguration = Stored<k8s.V1PriorityLevelConfiguration, "flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration", ObjectMeta>;
/** The cluster-scoped kind PriorityLevelConfiguration of `flowcontrol.apiserver.k8s.io/v1`. */
export const PriorityLevelConfiguration: Kind<PriorityLevelConfiguration, Written<k8s.V1PriorityLevelConfiguration, "flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration">> = builtIn("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration", "prioritylevelconfigurations", "Cluster", {"subresource":true,"fields":["conditions"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `apps/v1` ReplicaSet. */
export type ReplicaSet = Stored<k8s.V1ReplicaSet, "apps/v1", "ReplicaSet", NamespacedMeta>;
/** The namespaced kind ReplicaSet of `apps/v1`. */
export const ReplicaSet: Kind<ReplicaSet, Written<k8s.V1ReplicaSet, "apps/v1", "ReplicaSet">> = builtIn("apps/v1", "ReplicaSet", "replicasets", "Namespaced", {"subresource":true,"fields":["availableReplicas","conditions","fullyLabeledReplicas","observedGeneration","readyReplicas","replicas","terminatingReplicas"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `v1` ReplicationController. */
export type ReplicationController = Stored<k8s.V1ReplicationController, "v1", "ReplicationController", NamespacedMeta>;
/** The namespaced kind ReplicationController of `v1`. */
export const ReplicationController: Kind<ReplicationController, Written<k8s.V1ReplicationController, "v1", "ReplicationController">> = builtIn("v1", "ReplicationController", "replicationcontrollers", "Namespaced", {"subresource":true,"fields":["availableReplicas","conditions","fullyLabeledReplicas","observedGeneration","readyReplicas","replicas"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `resource.k8s.io/v1` ResourceClaim. */
export type ResourceClaim = Stored<k8s.ResourceV1ResourceClaim, "resource.k8s.io/v1", "ResourceClaim", NamespacedMeta>;
/** The namespaced kind ResourceClaim of `resource.k8s.io/v1`. */
export const ResourceClaim: Kind<ResourceClaim, Written<k8s.ResourceV1ResourceClaim, "resource.k8s.io/v1", "ResourceClaim">> = builtIn("resource.k8s.io/v1", "ResourceClaim", "resourceclaims", "Namespaced", {"subresource":true,"fields":["allocation","devices","reservedFor"]});

/** A stored `resource.k8s.io/v1` ResourceClaimTemplate. */
export type ResourceClaimTemplate = Stored<k8s.V1ResourceClaimTemplate, "resource.k8s.io/v1", "ResourceClaimTemplate", NamespacedMeta>;
/** The namespaced kind ResourceClaimTemplate of `resource.k8s.io/v1`. */
export const ResourceClaimTemplate: Kind<ResourceClaimTemplate, Written<k8s.V1ResourceClaimTemplate, "resource.k8s.io/v1", "ResourceClaimTemplate">> = builtIn("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates", "Namespaced");

/** A stored `v1` ResourceQuota. */
export type ResourceQuota = Stored<k8s.V1ResourceQuota, "v1", "ResourceQuota", NamespacedMeta>;
/** The namespaced kind ResourceQuota of `v1`. */
export const ResourceQuota: Kind<ResourceQuota, Written<k8s.V1ResourceQuota, "v1", "ResourceQuota">> = builtIn("v1", "ResourceQuota", "resourcequotas", "Namespaced", {"subresource":true,"fields":["hard","used"]});

/** A stored `resource.k8s.io/v1` ResourceSlice. */
export type ResourceSlice = Stored<k8s.V1ResourceSlice, "resource.k8s.io/v1", "ResourceSlice", ObjectMeta>;
/** The cluster-scoped kind ResourceSlice of `resource.k8s.io/v1`. */
export const ResourceSlice: Kind<ResourceSlice, Written<k8s.V1ResourceSlice, "resource.k8s.io/v1", "ResourceSlice">> = builtIn("resource.k8s.io/v1", "ResourceSlice", "resourceslices", "Cluster");

/** A stored `rbac.authorization.k8s.io/v1` Role. */
export type Role = Stored<k8s.V1Role, "rbac.authorization.k8s.io/v1", "Role", NamespacedMeta>;
/** The namespaced kind Role of `rbac.authorization.k8s.io/v1`. */
export const Role: Kind<Role, Written<k8s.V1Role, "rbac.authorization.k8s.io/v1", "Role">> = builtIn("rbac.authorization.k8s.io/v1", "Role", "roles", "Namespaced");

/** A stored `rbac.authorization.k8s.io/v1` RoleBinding. */
export type RoleBinding = Stored<k8s.V1RoleBinding, "rbac.authorization.k8s.io/v1", "RoleBinding", NamespacedMeta>;
/** The namespaced kind RoleBinding of `rbac.authorization.k8s.io/v1`. */
export const RoleBinding: Kind<RoleBinding, Written<k8s.V1RoleBinding, "rbac.authorization.k8s.io/v1", "RoleBinding">> = builtIn("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings", "Namespaced");

/** A stored `node.k8s.io/v1` RuntimeClass. */
export type RuntimeClass = Stored<k8s.V1RuntimeClass, "node.k8s.io/v1", "RuntimeClass", ObjectMeta>;
/** The cluster-scoped kind RuntimeClass of `node.k8s.io/v1`. */
export const RuntimeClass: Kind<RuntimeClass, Written<k8s.V1RuntimeClass, "node.k8s.io/v1", "RuntimeClass">> = builtIn("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", "Cluster");

/** A stored `v1` Secret. */
export type Secret = Stored<k8s.V1Secret, "v1", "Secret", NamespacedMeta>;
/** The namespaced kind Secret of `v1`. */
export const Secret: Kind<Secret, Written<k8s.V1Secret, "v1", "Secret">> = builtIn("v1", "Secret", "secrets", "Namespaced");

/** A stored `authorization.k8s.io/v1` SelfSubjectAccessReview. */
export type SelfSubjectAccessReview = Stored<k8s.V1SelfSubjectAccessReview, "authorization.k8s.io/v1", "SelfSubjectAccessReview", ObjectMeta>;
/** The cluster-scoped kind SelfSubjectAccessReview of `authorization.k8s.io/v1`. */
export const SelfSubjectAccessReview: Kind<SelfSubjectAccessReview, Written<k8s.V1SelfSubjectAccessReview, "authorization.k8s.io/v1", "SelfSubjectAccessReview">> = builtIn("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", "Cluster", {"subresource":false,"fields":["allowed","denied","evaluationError","reason"]});

/** A stored `authentication.k8s.io/v1` SelfSubjectReview. */
export type SelfSubjectReview = Stored<k8s.V1SelfSubjectReview, "authentication.k8s.io/v1", "SelfSubjectReview", ObjectMeta>;
/** The cluster-scoped kind SelfSubjectReview of `authentication.k8s.io/v1`. */
export const SelfSubjectReview: Kind<SelfSubjectReview, Written<k8s.V1SelfSubjectReview, "authentication.k8s.io/v1", "SelfSubjectReview">> = builtIn("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", "Cluster", {"subresource":false,"fields":["userInfo"]});

/** A stored `authorization.k8s.io/v1` SelfSubjectRulesReview. */
export type SelfSubjectRulesReview = Stored<k8s.V1SelfSubjectRulesReview, "authorization.k8s.io/v1", "SelfSubjectRulesReview", ObjectMeta>;
/** The cluster-scoped kind SelfSubjectRulesReview of `authorization.k8s.io/v1`. */
export const SelfSubjectRulesReview: Kind<SelfSubjectRulesReview, Written<k8s.V1SelfSubjectRulesReview, "authorization.k8s.io/v1", "SelfSubjectRulesReview">> = builtIn("authorization.k8s.io/v1", "SelfSubjectRulesReview", "selfsubjectrulesreviews", "Cluster", {"subresource":false,"fields":["evaluationError","incomplete","nonResourceRules","resourceRules"]});

/** A stored `v1` Service. */
export type Service = Stored<k8s.V1Service, "v1", "Service", NamespacedMeta>;
/** The namespaced kind Service of `v1`. */
export const Service: Kind<Service, Written<k8s.V1Service, "v1", "Service">> = builtIn("v1", "Service", "services", "Namespaced", {"subresource":true,"fields":["conditions","loadBalancer"],"conditionFields":["lastTransitionTime","message","observedGeneration","reason","status","type"]});

/** A stored `v1` ServiceAccount. */
export type ServiceAccount = Stored<k8s.V1ServiceAccount, "v1", "ServiceAccount", NamespacedMeta>;
/** The namespaced kind ServiceAccount of `v1`. */
export const ServiceAccount: Kind<ServiceAccount, Written<k8s.V1ServiceAccount, "v1", "ServiceAccount">> = builtIn("v1", "ServiceAccount", "serviceaccounts", "Namespaced");

/** A stored `networking.k8s.io/v1` ServiceCIDR. */
export type ServiceCIDR = Stored<k8s.V1ServiceCIDR, "networking.k8s.io/v1", "ServiceCIDR", ObjectMeta>;
/** The cluster-scoped kind ServiceCIDR of `networking.k8s.io/v1`. */
export const ServiceCIDR: Kind<ServiceCIDR, Written<k8s.V1ServiceCIDR, "networking.k8s.io/v1", "ServiceCIDR">> = builtIn("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs", "Cluster", {"subresource":true,"fields":["conditions"],"conditionFields":["lastTransitionTime","message","observedGeneration","reason","status","type"]});

/** A stored `apps/v1` StatefulSet. */
export type StatefulSet = Stored<k8s.V1StatefulSet, "apps/v1", "StatefulSet", NamespacedMeta>;
/** The namespaced kind StatefulSet of `apps/v1`. */
export const StatefulSet: Kind<StatefulSet, Written<k8s.V1StatefulSet, "apps/v1", "StatefulSet">> = builtIn("apps/v1", "StatefulSet", "statefulsets", "Namespaced", {"subresource":true,"fields":["availableReplicas","collisionCount","conditions","currentReplicas","currentRevision","observedGeneration","readyReplicas","replicas","updateRevision","updatedReplicas"],"conditionFields":["lastTransitionTime","message","reason","status","type"]});

/** A stored `storage.k8s.io/v1` StorageClass. */
export type StorageClass = Stored<k8s.V1StorageClass, "storage.k8s.io/v1", "StorageClass", ObjectMeta>;
/** The cluster-scoped kind StorageClass of `storage.k8s.io/v1`. */
export const StorageClass: Kind<StorageClass, Written<k8s.V1StorageClass, "storage.k8s.io/v1", "StorageClass">> = builtIn("storage.k8s.io/v1", "StorageClass", "storageclasses", "Cluster");

/** A stored `authorization.k8s.io/v1` SubjectAccessReview. */
export type SubjectAccessReview = Stored<k8s.V1SubjectAccessReview, "authorization.k8s.io/v1", "SubjectAccessReview", ObjectMeta>;
/** The cluster-scoped kind SubjectAccessReview of `authorization.k8s.io/v1`. */
export const SubjectAccessReview: Kind<SubjectAccessReview, Written<k8s.V1SubjectAccessReview, "authorization.k8s.io/v1", "SubjectAccessReview">> = builtIn("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews", "Cluster", {"subresource":false,"fields":["allowed","denied","evaluationError","reason"]});

/** A stored `authentication.k8s.io/v1` TokenReview. */
export type TokenReview = Stored<k8s.V1TokenReview, "authentication.k8s.io/v1", "TokenReview", ObjectMeta>;
/** The cluster-scoped kind TokenReview of `authentication.k8s.io/v1`. */
export const TokenReview: Kind<TokenReview, Written<k8s.V1TokenReview, "authentication.k8s.io/v1", "TokenReview">> = builtIn("authentication.k8s.io/v1", "TokenReview", "tokenreviews", "Cluster", {"subresource":false,"fields":["audiences","authenticated","error","user"]});

/** A stored `admissionregistration.k8s.io/v1` ValidatingAdmissionPolicy. */
export type ValidatingAdmissionPolicy = Stored<k8s.V1ValidatingAdmissionPolicy, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", ObjectMeta>;
/** The cluster-scoped kind ValidatingAdmissionPolicy of `admissionregistration.k8s.io/v1`. */
export const ValidatingAdmissionPolicy: Kind<ValidatingAdmissionPolicy, Written<k8s.V1ValidatingAdmissionPolicy, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy">> = builtIn("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", "Cluster", {"subresource":true,"fields":["conditions","observedGeneration","typeChecking"],"conditionFields":["lastTransitionTime","message","observedGeneration","reason","status","type"]});

/** A stored `admissionregistration.k8s.io/v1` ValidatingAdmissionPolicyBinding. */
export type ValidatingAdmissionPolicyBinding = Stored<k8s.V1ValidatingAdmissionPolicyBinding, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", ObjectMeta>;
/** The cluster-scoped kind ValidatingAdmissionPolicyBinding of `admissionregistration.k8s.io/v1`. */
export const ValidatingAdmissionPolicyBinding: Kind<ValidatingAdmissionPolicyBinding, Written<k8s.V1ValidatingAdmissionPolicyBinding, "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding">> = builtIn("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", "Cluster");

/** A stored `admissionregistration.k8s.io/v1` ValidatingWebhookConfiguration. */
export type ValidatingWebhookConfiguration = Stored<k8s.V1ValidatingWebhookConfiguration, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", ObjectMeta>;
/** The cluster-scoped kind ValidatingWebhookConfiguration of `admissionregistration.k8s.io/v1`. */
export const ValidatingWebhookConfiguration: Kind<ValidatingWebhookConfiguration, Written<k8s.V1ValidatingWebhookConfiguration, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration">> = builtIn("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", "Cluster");

/** A stored `storage.k8s.io/v1` VolumeAttachment. */
export type VolumeAttachment = Stored<k8s.V1VolumeAttachment, "storage.k8s.io/v1", "VolumeAttachment", ObjectMeta>;
/** The cluster-scoped kind VolumeAttachment of `storage.k8s.io/v1`. */
export const VolumeAttachment: Kind<VolumeAttachment, Written<k8s.V1VolumeAttachment, "storage.k8s.io/v1", "VolumeAttachment">> = builtIn("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", "Cluster", {"subresource":true,"fields":["attachError","attached","attachmentMetadata","detachError"]});

/** A stored `storage.k8s.io/v1` VolumeAttributesClass. */
export type VolumeAttributesClass = Stored<k8s.V1VolumeAttributesClass, "storage.k8s.io/v1", "VolumeAttributesClass", ObjectMeta>;
/** The cluster-scoped kind VolumeAttributesClass of `storage.k8s.io/v1`. */
export const VolumeAttributesClass: Kind<VolumeAttributesClass, Written<k8s.V1VolumeAttributesClass, "storage.k8s.io/v1", "VolumeAttributesClass">> = builtIn("storage.k8s.io/v1", "VolumeAttributesClass", "volumeattributesclasses", "Cluster");

// The fields that Kubernetes 1.38 has and client-node's models lack.
declare module "@kubernetes/client-node" {
  interface V1DeploymentSpec { scheduling?: { schedulingPolicy?: { basic?: {  }; gang?: { minCount?: number; }; }; schedulingConstraints?: { topology?: Array<{ key?: string; }>; }; disruptionMode?: { single?: {  }; all?: {  }; }; resourceClaims?: Array<{ name?: string; resourceClaimName?: string; resourceClaimTemplateName?: string; }>; }; }
  interface V2HorizontalPodAutoscalerCondition { observedGeneration?: number; }
  interface V1JobSpec { scheduling?: { schedulingPolicy?: { basic?: {  }; gang?: { minCount?: number; }; }; schedulingConstraints?: { topology?: Array<{ key?: string; }>; }; disruptionMode?: { single?: {  }; all?: {  }; }; resourceClaims?: Array<{ name?: string; resourceClaimName?: string; resourceClaimTemplateName?: string; }>; }; }
  interface V1PodFailurePolicyRule { name?: string; }
  interface V1Counter { consumptionPolicy?: k8s.V1CapacityRequestPolicy; }
  interface V1Device { nodeAllocatableResources?: Record<string, { mapping?: { capacityKey?: string; capacityMultiplier?: string; deviceMultiplier?: string; }; overhead?: { perPod?: string; perContainer?: string; }; }>; }
  interface V1DeviceClassSpec { extendedResourceRequest?: { capacity?: k8s.V1CapacityRequirements; }; }
  interface V1DeviceCounterConsumption { compatibilityGroups?: Array<string>; }
  interface V1DeviceRequestAllocationResult { skipNodeOperations?: Array<string>; consumedCounters?: Array<{ counterSet?: string; counters?: Record<string, string>; }>; }
  interface V1DeviceSubRequest { derivedAttributes?: Array<{ name?: string; expression?: string; }>; }
  interface V1ExactDeviceRequest { derivedAttributes?: Array<{ name?: string; expression?: string; }>; }
  interface V1ResourceSliceSpec { partitionTypeAttribute?: string; skipNodeOperations?: Array<string>; }
  interface V1CSINode { status?: { storageHealth?: Array<{ name?: string; healthConditions?: Array<{ status?: string; reason?: string; message?: string; accessMode?: string; volumeMode?: string; lastTransitionTime?: Date; }>; }>; }; }
  interface V1CSINodeSpec { driverRegistrations?: Array<{ name?: string; nodeID?: string; }>; }
  interface V1ClusterTrustBundleProjection { user?: number; }
  interface V1ConfigMapVolumeSource { defaultUser?: number; }
  interface V1Container { hostCgroupNamespace?: boolean; }
  interface V1DownwardAPIVolumeFile { user?: number; }
  interface V1DownwardAPIVolumeSource { defaultUser?: number; }
  interface V1EmptyDirVolumeSource { mode?: number; }
  interface V1EphemeralContainer { hostCgroupNamespace?: boolean; }
  interface V1GRPCAction { mode?: string; }
  interface V1HTTPGetAction { protocol?: string; }
  interface V1KeyToPath { user?: number; }
  interface V1NodeRuntimeHandlerFeatures { cgroupNamespaces?: boolean; }
  interface V1NodeSpec { podPreemptionPolicy?: { disableResizePreemption?: Array<string>; }; }
  interface V1NodeSystemInfo { runningInUserNamespace?: boolean; }
  interface V1PersistentVolumeClaimStatus { healthStatus?: { healthConditions?: Array<{ status?: string; reason?: string; message?: string; }>; lastTransitionTime?: Date; }; }
  interface V1PodCertificateProjection { user?: number; }
  interface V1PodSpec { evictionResponders?: Array<{ name?: string; priority?: number; }>; podNetwork?: string; }
  interface V1PodStatus { extraNodeAllocatableResources?: Array<{ containerName?: string; requests?: Record<string, string>; limits?: Record<string, string>; }>; volumeStatuses?: Array<{ name?: string; healthStatus?: { healthConditions?: Array<{ status?: string; reason?: string; message?: string; }>; lastTransitionTime?: Date; }; hostPhase?: string; }>; }
  interface V1ProjectedVolumeSource { defaultUser?: number; }
  interface V1SeccompProfile { oci?: { ref?: string; baseProfile?: { type?: string; localhostProfile?: string; }; }; }
  interface V1SecretVolumeSource { defaultUser?: number; }
  interface V1SecurityContext { cgroupOptions?: { mountMode?: string; }; }
  interface V1ServiceAccountTokenProjection { user?: number; }
  interface V1VolumeMount { bindMountOptions?: Array<string>; }
}
