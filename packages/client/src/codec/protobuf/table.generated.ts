// Written by hack/protobuf-table. Do not edit. schema.ts says how to read it.

/** The minor versions of Kubernetes that the table covers. */
export const releases: { readonly oldest: number; readonly newest: number } = { oldest: 29, newest: 38 };

/** The messages of each API version, one on a line. */
export const table: Readonly<Record<string, string>> = {
  "admissionregistration.k8s.io/v1": `
ApplyConfiguration 1:expression?:string@36-38
AuditAnnotation 1:key:string@30-38 2:valueExpression:string@30-38
ExpressionWarning 2:fieldRef:string@30-38 3:warning:string@30-38
JSONPatch 1:expression?:string@36-38
MatchCondition 1:name:string 2:expression:string
MatchResources 1:namespaceSelector:meta.k8s.io/v1.LabelSelector@30-38 2:objectSelector:meta.k8s.io/v1.LabelSelector@30-38 3:resourceRules:[]NamedRuleWithOperations@30-38 4:excludeResourceRules:[]NamedRuleWithOperations@30-38 7:matchPolicy:string@30-38
MutatingAdmissionPolicy kind@36-38 1:metadata:meta.k8s.io/v1.ObjectMeta@36-38 2:spec:MutatingAdmissionPolicySpec@36-38
MutatingAdmissionPolicyBinding kind@36-38 1:metadata:meta.k8s.io/v1.ObjectMeta@36-38 2:spec:MutatingAdmissionPolicyBindingSpec@36-38
MutatingAdmissionPolicyBindingSpec 1:policyName?:string@36-38 2:paramRef:ParamRef@36-38 3:matchResources:MatchResources@36-38
MutatingAdmissionPolicySpec 1:paramKind:ParamKind@36-38 2:matchConstraints:MatchResources@36-38 3:variables:[]Variable@36-38 4:mutations:[]Mutation@36-38 5:failurePolicy:string@36-38 6:matchConditions:[]MatchCondition@36-38 7:reinvocationPolicy?:string@36-38
MutatingWebhook 1:name:string 2:clientConfig:WebhookClientConfig 3:rules:[]RuleWithOperations 4:failurePolicy:string 9:matchPolicy:string 5:namespaceSelector:meta.k8s.io/v1.LabelSelector 11:objectSelector:meta.k8s.io/v1.LabelSelector 6:sideEffects!:string 7:timeoutSeconds:int 8:admissionReviewVersions!:[]string 10:reinvocationPolicy:string 12:matchConditions:[]MatchCondition
MutatingWebhookConfiguration kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:webhooks:[]MutatingWebhook
Mutation 2:patchType:string@36-38 3:applyConfiguration:ApplyConfiguration@36-38 4:jsonPatch:JSONPatch@36-38
NamedRuleWithOperations 1:resourceNames:[]string@30-38 2::RuleWithOperations@30-38
ParamKind 1:apiVersion?:string@30-38 2:kind?:string@30-38
ParamRef 1:name?:string@30-38 2:namespace?:string@30-38 3:selector:meta.k8s.io/v1.LabelSelector@30-38 4:parameterNotFoundAction:string@30-38
Rule 1:apiGroups:[]string 2:apiVersions:[]string 3:resources:[]string 4:scope:string
RuleWithOperations 1:operations:[]string 2::Rule
ServiceReference 1:namespace:string 2:name:string 3:path:string 4:port:int
TypeChecking 1:expressionWarnings:[]ExpressionWarning@30-38
ValidatingAdmissionPolicy kind@30-38 1:metadata:meta.k8s.io/v1.ObjectMeta@30-38 2:spec:ValidatingAdmissionPolicySpec@30-38 3:status:ValidatingAdmissionPolicyStatus@30-38
ValidatingAdmissionPolicyBinding kind@30-38 1:metadata:meta.k8s.io/v1.ObjectMeta@30-38 2:spec:ValidatingAdmissionPolicyBindingSpec@30-38
ValidatingAdmissionPolicyBindingSpec 1:policyName?:string@30-38 2:paramRef:ParamRef@30-38 3:matchResources:MatchResources@30-38 4:validationActions:[]string@30-38
ValidatingAdmissionPolicySpec 1:paramKind:ParamKind@30-38 2:matchConstraints:MatchResources@30-38 3:validations:[]Validation@30-38 4:failurePolicy:string@30-38 5:auditAnnotations:[]AuditAnnotation@30-38 6:matchConditions:[]MatchCondition@30-38 7:variables:[]Variable@30-38
ValidatingAdmissionPolicyStatus 1:observedGeneration?:int@30-38 2:typeChecking:TypeChecking@30-38 3:conditions:[]meta.k8s.io/v1.Condition@30-38
ValidatingWebhook 1:name:string 2:clientConfig:WebhookClientConfig 3:rules:[]RuleWithOperations 4:failurePolicy:string 9:matchPolicy:string 5:namespaceSelector:meta.k8s.io/v1.LabelSelector 10:objectSelector:meta.k8s.io/v1.LabelSelector 6:sideEffects!:string 7:timeoutSeconds:int 8:admissionReviewVersions!:[]string 11:matchConditions:[]MatchCondition
ValidatingWebhookConfiguration kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:webhooks:[]ValidatingWebhook
Validation 1:expression:string@30-38 2:message?:string@30-38 3:reason:string@30-38 4:messageExpression?:string@30-38
Variable 1:name:string@30-38 2:expression:string@30-38
WebhookClientConfig 3:url:string 1:service:ServiceReference 2:caBundle?:bytes
`,
  "apidiscovery.k8s.io/v2": `
APIGroupDiscovery kind@30-38 1:metadata:meta.k8s.io/v1.ObjectMeta@30-38 2:versions:[]APIVersionDiscovery@30-38
APIResourceDiscovery 1:resource:string@30-38 2:responseKind:meta.k8s.io/v1.GroupVersionKind@30-38 3:scope:string@30-38 4:singularResource:string@30-38 5:verbs!:[]string@30-38 6:shortNames:[]string@30-38 7:categories:[]string@30-38 8:subresources:[]APISubresourceDiscovery@30-38
APISubresourceDiscovery 1:subresource:string@30-38 2:responseKind:meta.k8s.io/v1.GroupVersionKind@30-38 3:acceptedTypes:[]meta.k8s.io/v1.GroupVersionKind@30-38 4:verbs!:[]string@30-38
APIVersionDiscovery 1:version:string@30-38 2:resources:[]APIResourceDiscovery@30-38 3:freshness?:string@30-38
`,
  "apiextensions.k8s.io/v1": `
CustomResourceColumnDefinition 1:name:string 2:type:string 3:format?:string 4:description?:string 5:priority?:int 6:jsonPath:string
CustomResourceConversion 1:strategy:string 2:webhook:WebhookConversion
CustomResourceDefinition kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:CustomResourceDefinitionSpec 3:status:CustomResourceDefinitionStatus
CustomResourceDefinitionCondition 1:type:string 2:status:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string 6:observedGeneration?:int@35-38
CustomResourceDefinitionNames 1:plural:string 2:singular?:string 3:shortNames:[]string 4:kind:string 5:listKind?:string 6:categories:[]string
CustomResourceDefinitionSpec 1:group:string 3:names:CustomResourceDefinitionNames 4:scope:string 7:versions!:[]CustomResourceDefinitionVersion 9:conversion:CustomResourceConversion 10:preserveUnknownFields?:bool
CustomResourceDefinitionStatus 1:conditions!:[]CustomResourceDefinitionCondition 2:acceptedNames:CustomResourceDefinitionNames 3:storedVersions!:[]string 4:observedGeneration?:int@35-38
CustomResourceDefinitionVersion 1:name:string 2:served:bool 3:storage:bool 7:deprecated?:bool 8:deprecationWarning:string 4:schema:CustomResourceValidation 5:subresources:CustomResourceSubresources 6:additionalPrinterColumns:[]CustomResourceColumnDefinition 9:selectableFields:[]SelectableField@30-38
CustomResourceSubresourceScale 1:specReplicasPath:string 2:statusReplicasPath:string 3:labelSelectorPath:string
CustomResourceSubresourceStatus 
CustomResourceSubresources 1:status:CustomResourceSubresourceStatus 2:scale:CustomResourceSubresourceScale
CustomResourceValidation 1:openAPIV3Schema:JSONSchemaProps
ExternalDocumentation 1:description?:string 2:url?:string
JSONSchemaProps 1:id?:string 2:$schema?:string 3:$ref:string 4:description?:string 5:type?:string 6:format?:string 7:title?:string 8:default:json 9:maximum:double 10:exclusiveMaximum?:bool 11:minimum:double 12:exclusiveMinimum?:bool 13:maxLength:int 14:minLength:int 15:pattern?:string 16:maxItems:int 17:minItems:int 18:uniqueItems?:bool 19:multipleOf:double 20:enum:[]json 21:maxProperties:int 22:minProperties:int 23:required:[]string 24:items:JSONSchemaPropsOrArray 25:allOf:[]JSONSchemaProps 26:oneOf:[]JSONSchemaProps 27:anyOf:[]JSONSchemaProps 28:not:JSONSchemaProps 29:properties:{}JSONSchemaProps 30:additionalProperties:JSONSchemaPropsOrBool 31:patternProperties:{}JSONSchemaProps 32:dependencies:{}JSONSchemaPropsOrStringArray 33:additionalItems:JSONSchemaPropsOrBool 34:definitions:{}JSONSchemaProps 35:externalDocs:ExternalDocumentation 36:example:json 37:nullable?:bool 38:x-kubernetes-preserve-unknown-fields:bool 39:x-kubernetes-embedded-resource?:bool 40:x-kubernetes-int-or-string?:bool 41:x-kubernetes-list-map-keys:[]string 42:x-kubernetes-list-type:string 43:x-kubernetes-map-type:string 44:x-kubernetes-validations:[]ValidationRule
JSONSchemaPropsOrArray union 1:Schema:JSONSchemaProps 2:JSONSchemas:[]JSONSchemaProps
JSONSchemaPropsOrBool union 1:Allows:bool 2:Schema:JSONSchemaProps
JSONSchemaPropsOrStringArray union 1:Schema:JSONSchemaProps 2:Property:[]string
SelectableField 1:jsonPath:string@30-38
ServiceReference 1:namespace:string 2:name:string 3:path:string 4:port:int
ValidationRule 1:rule:string 2:message?:string 3:messageExpression?:string 4:reason:string 5:fieldPath?:string 6:optionalOldSelf:bool
WebhookClientConfig 3:url:string 1:service:ServiceReference 2:caBundle?:bytes
WebhookConversion 2:clientConfig:WebhookClientConfig 3:conversionReviewVersions!:[]string
`,
  "apiregistration.k8s.io/v1": `
APIService kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:APIServiceSpec 3:status:APIServiceStatus
APIServiceCondition 1:type:string 2:status:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string
APIServiceSpec 1:service:ServiceReference 2:group?:string 3:version?:string 4:insecureSkipTLSVerify?:bool 5:caBundle?:bytes 7:groupPriorityMinimum:int 8:versionPriority:int
APIServiceStatus 1:conditions:[]APIServiceCondition
ServiceReference 1:namespace?:string 2:name?:string 3:port:int
`,
  "apps/v1": `
ControllerRevision kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:data:json 3:revision:int
DaemonSet kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:DaemonSetSpec 3:status:DaemonSetStatus
DaemonSetCondition 1:type:string 2:status:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string
DaemonSetSpec 1:selector!:meta.k8s.io/v1.LabelSelector 2:template:v1.PodTemplateSpec 3:updateStrategy:DaemonSetUpdateStrategy 4:minReadySeconds?:int 6:revisionHistoryLimit:int
DaemonSetStatus 1:currentNumberScheduled:int 2:numberMisscheduled:int 3:desiredNumberScheduled:int 4:numberReady:int 5:observedGeneration?:int 6:updatedNumberScheduled?:int 7:numberAvailable?:int 8:numberUnavailable?:int 9:collisionCount:int 10:conditions:[]DaemonSetCondition
DaemonSetUpdateStrategy 1:type?:string 2:rollingUpdate:RollingUpdateDaemonSet
Deployment kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:DeploymentSpec 3:status:DeploymentStatus
DeploymentCondition 1:type:string 2:status:string 6:lastUpdateTime:time 7:lastTransitionTime:time 4:reason?:string 5:message?:string
DeploymentSchedulingConfiguration 1:schedulingPolicy:scheduling.k8s.io/v1.WorkloadPodGroupSchedulingPolicy@38-38 2:schedulingConstraints:scheduling.k8s.io/v1.WorkloadPodGroupSchedulingConstraints@38-38 3:disruptionMode:scheduling.k8s.io/v1.WorkloadPodGroupDisruptionMode@38-38 4:resourceClaims:[]scheduling.k8s.io/v1.WorkloadPodGroupResourceClaim@38-38
DeploymentSpec 1:replicas:int 2:selector!:meta.k8s.io/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:strategy:DeploymentStrategy 5:minReadySeconds?:int 6:revisionHistoryLimit:int 7:paused?:bool 9:progressDeadlineSeconds:int 10:scheduling:DeploymentSchedulingConfiguration@38-38
DeploymentStatus 1:observedGeneration?:int 2:replicas?:int 3:updatedReplicas?:int 7:readyReplicas?:int 4:availableReplicas?:int 5:unavailableReplicas?:int 9:terminatingReplicas:int@33-38 6:conditions:[]DeploymentCondition 8:collisionCount:int
DeploymentStrategy 1:type?:string 2:rollingUpdate:RollingUpdateDeployment
ReplicaSet kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:ReplicaSetSpec 3:status:ReplicaSetStatus
ReplicaSetCondition 1:type:string 2:status:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string
ReplicaSetSpec 1:replicas:int 4:minReadySeconds?:int 2:selector!:meta.k8s.io/v1.LabelSelector 3:template:v1.PodTemplateSpec
ReplicaSetStatus 1:replicas:int 2:fullyLabeledReplicas?:int 4:readyReplicas?:int 5:availableReplicas?:int 7:terminatingReplicas:int@33-38 3:observedGeneration?:int 6:conditions:[]ReplicaSetCondition
RollingUpdateDaemonSet 1:maxUnavailable:intorstring 2:maxSurge:intorstring
RollingUpdateDeployment 1:maxUnavailable:intorstring 2:maxSurge:intorstring
RollingUpdateStatefulSetStrategy 1:partition:int 2:maxUnavailable:intorstring
StatefulSet kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:StatefulSetSpec 3:status:StatefulSetStatus
StatefulSetCondition 1:type:string 2:status:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string
StatefulSetOrdinals 1:start:int
StatefulSetPersistentVolumeClaimRetentionPolicy 1:whenDeleted?:string 2:whenScaled?:string
StatefulSetSpec 1:replicas:int 2:selector!:meta.k8s.io/v1.LabelSelector 3:template:v1.PodTemplateSpec 4:volumeClaimTemplates:[]v1.PersistentVolumeClaim 5:serviceName:string 6:podManagementPolicy?:string 7:updateStrategy:StatefulSetUpdateStrategy 8:revisionHistoryLimit:int 9:minReadySeconds?:int 10:persistentVolumeClaimRetentionPolicy:StatefulSetPersistentVolumeClaimRetentionPolicy 11:ordinals:StatefulSetOrdinals
StatefulSetStatus 1:observedGeneration?:int 2:replicas:int 3:readyReplicas?:int 4:currentReplicas?:int 5:updatedReplicas?:int 6:currentRevision?:string 7:updateRevision?:string 9:collisionCount:int 10:conditions:[]StatefulSetCondition 11:availableReplicas:int
StatefulSetUpdateStrategy 1:type?:string 2:rollingUpdate:RollingUpdateStatefulSetStrategy
`,
  "autoscaling/v1": `
CrossVersionObjectReference 1:kind:string 2:name:string 3:apiVersion?:string
HorizontalPodAutoscaler kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:HorizontalPodAutoscalerSpec 3:status:HorizontalPodAutoscalerStatus
HorizontalPodAutoscalerSpec 1:scaleTargetRef:CrossVersionObjectReference 2:minReplicas:int 3:maxReplicas:int 4:targetCPUUtilizationPercentage:int
HorizontalPodAutoscalerStatus 1:observedGeneration:int 2:lastScaleTime:time 3:currentReplicas:int 4:desiredReplicas:int 5:currentCPUUtilizationPercentage:int
`,
  "autoscaling/v2": `
ContainerResourceMetricSource 1:name:string 2:target:MetricTarget 3:container:string
ContainerResourceMetricStatus 1:name:string 2:current:MetricValueStatus 3:container:string
CrossVersionObjectReference 1:kind:string 2:name:string 3:apiVersion?:string
ExternalMetricSource 1:metric:MetricIdentifier 2:target:MetricTarget
ExternalMetricStatus 1:metric:MetricIdentifier 2:current:MetricValueStatus
HPAScalingPolicy 1:type:string 2:value:int 3:periodSeconds:int
HPAScalingRules 3:stabilizationWindowSeconds:int 1:selectPolicy:string 2:policies:[]HPAScalingPolicy 4:tolerance:quantity@33-38
HorizontalPodAutoscaler kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:HorizontalPodAutoscalerSpec 3:status:HorizontalPodAutoscalerStatus
HorizontalPodAutoscalerBehavior 1:scaleUp:HPAScalingRules 2:scaleDown:HPAScalingRules
HorizontalPodAutoscalerCondition 1:type:string 2:status:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string 6:observedGeneration:int@37-38
HorizontalPodAutoscalerSpec 1:scaleTargetRef:CrossVersionObjectReference 2:minReplicas:int 3:maxReplicas:int 4:metrics:[]MetricSpec 5:behavior:HorizontalPodAutoscalerBehavior
HorizontalPodAutoscalerStatus 1:observedGeneration:int 2:lastScaleTime:time 3:currentReplicas?:int 4:desiredReplicas:int 5:currentMetrics!:[]MetricStatus 6:conditions:[]HorizontalPodAutoscalerCondition
MetricIdentifier 1:name:string 2:selector:meta.k8s.io/v1.LabelSelector
MetricSpec 1:type:string 2:object:ObjectMetricSource 3:pods:PodsMetricSource 4:resource:ResourceMetricSource 7:containerResource:ContainerResourceMetricSource 5:external:ExternalMetricSource
MetricStatus 1:type:string 2:object:ObjectMetricStatus 3:pods:PodsMetricStatus 4:resource:ResourceMetricStatus 7:containerResource:ContainerResourceMetricStatus 5:external:ExternalMetricStatus
MetricTarget 1:type:string 2:value:quantity 3:averageValue:quantity 4:averageUtilization:int
MetricValueStatus 1:value:quantity 2:averageValue:quantity 3:averageUtilization:int
ObjectMetricSource 1:describedObject:CrossVersionObjectReference 2:target:MetricTarget 3:metric:MetricIdentifier
ObjectMetricStatus 1:metric:MetricIdentifier 2:current:MetricValueStatus 3:describedObject:CrossVersionObjectReference
PodsMetricSource 1:metric:MetricIdentifier 2:target:MetricTarget
PodsMetricStatus 1:metric:MetricIdentifier 2:current:MetricValueStatus
ResourceMetricSource 1:name:string 2:target:MetricTarget
ResourceMetricStatus 1:name:string 2:current:MetricValueStatus
`,
  "batch/v1": `
CronJob kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:CronJobSpec 3:status:CronJobStatus
CronJobSpec 1:schedule:string 8:timeZone:string 2:startingDeadlineSeconds:int 3:concurrencyPolicy?:string 4:suspend:bool 5:jobTemplate:JobTemplateSpec 6:successfulJobsHistoryLimit:int 7:failedJobsHistoryLimit:int
CronJobStatus 1:active:[]v1.ObjectReference 4:lastScheduleTime:time 5:lastSuccessfulTime:time
Job kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:JobSpec 3:status:JobStatus
JobCondition 1:type:string 2:status:string 3:lastProbeTime:time 4:lastTransitionTime:time 5:reason?:string 6:message?:string
JobSchedulingConfiguration 1:schedulingPolicy:scheduling.k8s.io/v1alpha3.WorkloadPodGroupSchedulingPolicy@37-37 2:schedulingConstraints:scheduling.k8s.io/v1alpha3.WorkloadPodGroupSchedulingConstraints@37-37 3:disruptionMode:scheduling.k8s.io/v1alpha3.WorkloadPodGroupDisruptionMode@37-37 4:resourceClaims:[]scheduling.k8s.io/v1alpha3.WorkloadPodGroupResourceClaim@37-37 1:schedulingPolicy:scheduling.k8s.io/v1.WorkloadPodGroupSchedulingPolicy@38-38 2:schedulingConstraints:scheduling.k8s.io/v1.WorkloadPodGroupSchedulingConstraints@38-38 3:disruptionMode:scheduling.k8s.io/v1.WorkloadPodGroupDisruptionMode@38-38 4:resourceClaims:[]scheduling.k8s.io/v1.WorkloadPodGroupResourceClaim@38-38
JobSpec 1:parallelism:int 2:completions:int 3:activeDeadlineSeconds:int 11:podFailurePolicy:PodFailurePolicy 16:successPolicy:SuccessPolicy@30-38 7:backoffLimit:int 12:backoffLimitPerIndex:int 13:maxFailedIndexes:int 4:selector:meta.k8s.io/v1.LabelSelector 5:manualSelector:bool 6:template:v1.PodTemplateSpec 8:ttlSecondsAfterFinished:int 9:completionMode:string 10:suspend:bool 14:podReplacementPolicy:string 15:managedBy:string@30-38 17:scheduling:JobSchedulingConfiguration@37-38
JobStatus 1:conditions:[]JobCondition 2:startTime:time 3:completionTime:time 4:active?:int 5:succeeded?:int 6:failed?:int 11:terminating:int 7:completedIndexes?:string 10:failedIndexes:string 8:uncountedTerminatedPods:UncountedTerminatedPods 9:ready:int
JobTemplateSpec 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:JobSpec
PodFailurePolicy 1:rules!:[]PodFailurePolicyRule
PodFailurePolicyOnExitCodesRequirement 1:containerName:string 2:operator:string 3:values!:[]int
PodFailurePolicyOnPodConditionsPattern 1:type:string 2:status:string
PodFailurePolicyRule 1:action:string 2:onExitCodes:PodFailurePolicyOnExitCodesRequirement 3:onPodConditions:[]PodFailurePolicyOnPodConditionsPattern 4:name:string@38-38
SuccessPolicy 1:rules!:[]SuccessPolicyRule@30-38
SuccessPolicyRule 1:succeededIndexes:string@30-38 2:succeededCount:int@30-38
UncountedTerminatedPods 1:succeeded:[]string 2:failed:[]string
`,
  "certificates.k8s.io/v1": `
CertificateSigningRequest kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:CertificateSigningRequestSpec 3:status:CertificateSigningRequestStatus
CertificateSigningRequestCondition 1:type:string 6:status:string 2:reason?:string 3:message?:string 4:lastUpdateTime:time 5:lastTransitionTime:time
CertificateSigningRequestSpec 1:request!:bytes 7:signerName:string 8:expirationSeconds:int 5:usages:[]string 2:username?:string 3:uid?:string 4:groups:[]string 6:extra:{}strings
CertificateSigningRequestStatus 1:conditions:[]CertificateSigningRequestCondition 2:certificate?:bytes
ClusterTrustBundle kind@37-38 1:metadata:meta.k8s.io/v1.ObjectMeta@37-38 2:spec:ClusterTrustBundleSpec@37-38
ClusterTrustBundleSpec 1:signerName?:string@37-38 2:trustBundle:string@37-38
PodCertificateRequest kind@37-38 1:metadata:meta.k8s.io/v1.ObjectMeta@37-38 2:spec:PodCertificateRequestSpec@37-38 3:status:PodCertificateRequestStatus@37-38
PodCertificateRequestSpec 1:signerName:string@37-38 2:podName:string@37-38 3:podUID:string@37-38 4:serviceAccountName:string@37-38 5:serviceAccountUID:string@37-38 6:nodeName:string@37-38 7:nodeUID:string@37-38 8:maxExpirationSeconds:int@37-38 12:stubPKCS10Request!:bytes@37-38 11:unverifiedUserAnnotations:{}string@37-38
PodCertificateRequestStatus 1:conditions:[]meta.k8s.io/v1.Condition@37-38 2:certificateChain?:string@37-38 4:notBefore:time@37-38 5:beginRefreshAt:time@37-38 6:notAfter:time@37-38
`,
  "coordination.k8s.io/v1": `
Lease kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:LeaseSpec
LeaseSpec 1:holderIdentity:string 2:leaseDurationSeconds:int 3:acquireTime:microtime 4:renewTime:microtime 5:leaseTransitions:int 6:strategy:string@31-38 7:preferredHolder:string@31-38
`,
  "discovery.k8s.io/v1": `
Endpoint 1:addresses!:[]string 2:conditions:EndpointConditions 3:hostname:string 4:targetRef:v1.ObjectReference 5:deprecatedTopology:{}string 6:nodeName:string 7:zone:string 8:hints:EndpointHints
EndpointConditions 1:ready:bool 2:serving:bool 3:terminating:bool
EndpointHints 1:forZones:[]ForZone 2:forNodes:[]ForNode@33-38
EndpointPort 1:name:string 2:protocol:string 3:port:int 4:appProtocol:string
EndpointSlice kind 1:metadata:meta.k8s.io/v1.ObjectMeta 4:addressType:string 2:endpoints!:[]Endpoint 3:ports!:[]EndpointPort
ForNode 1:name:string@33-38
ForZone 1:name:string
`,
  "events.k8s.io/v1": `
Event kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:eventTime:microtime 3:series:EventSeries 4:reportingController?:string 5:reportingInstance?:string 6:action?:string 7:reason?:string 8:regarding:v1.ObjectReference 9:related:v1.ObjectReference 10:note?:string 11:type?:string 12:deprecatedSource:v1.EventSource 13:deprecatedFirstTimestamp:time 14:deprecatedLastTimestamp:time 15:deprecatedCount?:int
EventSeries 1:count:int 2:lastObservedTime:microtime
`,
  "flowcontrol.apiserver.k8s.io/v1": `
ExemptPriorityLevelConfiguration 1:nominalConcurrencyShares:int 2:lendablePercent:int
FlowDistinguisherMethod 1:type:string
FlowSchema kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:FlowSchemaSpec 3:status:FlowSchemaStatus
FlowSchemaCondition 1:type?:string 2:status?:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string
FlowSchemaSpec 1:priorityLevelConfiguration:PriorityLevelConfigurationReference 2:matchingPrecedence:int 3:distinguisherMethod:FlowDistinguisherMethod 4:rules:[]PolicyRulesWithSubjects
FlowSchemaStatus 1:conditions:[]FlowSchemaCondition
GroupSubject 1:name:string
LimitResponse 1:type:string 2:queuing:QueuingConfiguration
LimitedPriorityLevelConfiguration 1:nominalConcurrencyShares!:int 2:limitResponse:LimitResponse 3:lendablePercent:int 4:borrowingLimitPercent:int
NonResourcePolicyRule 1:verbs!:[]string 6:nonResourceURLs!:[]string
PolicyRulesWithSubjects 1:subjects!:[]Subject 2:resourceRules:[]ResourcePolicyRule 3:nonResourceRules:[]NonResourcePolicyRule
PriorityLevelConfiguration kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:PriorityLevelConfigurationSpec 3:status:PriorityLevelConfigurationStatus
PriorityLevelConfigurationCondition 1:type?:string 2:status?:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string
PriorityLevelConfigurationReference 1:name:string
PriorityLevelConfigurationSpec 1:type:string 2:limited:LimitedPriorityLevelConfiguration 3:exempt:ExemptPriorityLevelConfiguration
PriorityLevelConfigurationStatus 1:conditions:[]PriorityLevelConfigurationCondition
QueuingConfiguration 1:queues:int 2:handSize:int 3:queueLengthLimit:int
ResourcePolicyRule 1:verbs!:[]string 2:apiGroups!:[]string 3:resources!:[]string 4:clusterScope?:bool 5:namespaces!:[]string
ServiceAccountSubject 1:namespace:string 2:name:string
Subject 1:kind:string 2:user:UserSubject 3:group:GroupSubject 4:serviceAccount:ServiceAccountSubject
UserSubject 1:name:string
`,
  "meta.k8s.io/v1": `
Condition 1:type:string 2:status:string 3:observedGeneration?:int 4:lastTransitionTime:time 5:reason:string 6:message:string
GroupResource 1:group:string@37-38 2:resource:string@37-38
GroupVersionKind 1:group:string@30-38 2:version:string@30-38 3:kind:string@30-38
LabelSelector 1:matchLabels:{}string 2:matchExpressions:[]LabelSelectorRequirement
LabelSelectorRequirement 1:key:string 2:operator:string 3:values:[]string
ListMeta 1:selfLink?:string 2:resourceVersion?:string 3:continue?:string 4:remainingItemCount:int 5:shardInfo:ShardInfo@36-38
ManagedFieldsEntry 1:manager?:string 2:operation?:string 3:apiVersion?:string 4:time:time 6:fieldsType?:string 7:fieldsV1:json 8:subresource?:string
ObjectMeta 1:name?:string 2:generateName?:string 3:namespace?:string 4:selfLink?:string 5:uid?:string 6:resourceVersion?:string 7:generation?:int 8:creationTimestamp:time@29-33 8:creationTimestamp?:time@34-38 9:deletionTimestamp:time 10:deletionGracePeriodSeconds:int 11:labels:{}string 12:annotations:{}string 13:ownerReferences:[]OwnerReference 14:finalizers:[]string 17:managedFields:[]ManagedFieldsEntry
OwnerReference 5:apiVersion:string 1:kind:string 3:name:string 4:uid:string 6:controller:bool 7:blockOwnerDeletion:bool
PartialObjectMetadata kind 1:metadata:ObjectMeta
ShardInfo 1:selector:string@36-38
`,
  "networking.k8s.io/v1": `
HTTPIngressPath 1:path?:string 3:pathType!:string 2:backend:IngressBackend
HTTPIngressRuleValue 1:paths!:[]HTTPIngressPath
IPAddress kind@33-38 1:metadata:meta.k8s.io/v1.ObjectMeta@33-38 2:spec:IPAddressSpec@33-38
IPAddressSpec 1:parentRef:ParentReference@33-38
IPBlock 1:cidr:string 2:except:[]string
Ingress kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:IngressSpec 3:status:IngressStatus
IngressBackend 4:service:IngressServiceBackend 3:resource:v1.TypedLocalObjectReference
IngressClass kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:IngressClassSpec
IngressClassParametersReference 1:apiGroup:string 2:kind:string 3:name:string 4:scope!:string 5:namespace:string
IngressClassSpec 1:controller?:string 2:parameters:IngressClassParametersReference
IngressLoadBalancerIngress 1:ip?:string 2:hostname?:string 4:ports:[]IngressPortStatus
IngressLoadBalancerStatus 1:ingress:[]IngressLoadBalancerIngress
IngressPortStatus 1:port:int 2:protocol:string 3:error:string
IngressRule 1:host?:string 2::IngressRuleValue
IngressRuleValue 1:http:HTTPIngressRuleValue
IngressServiceBackend 1:name:string 2:port:ServiceBackendPort
IngressSpec 4:ingressClassName:string 1:defaultBackend:IngressBackend 2:tls:[]IngressTLS 3:rules:[]IngressRule
IngressStatus 1:loadBalancer:IngressLoadBalancerStatus
IngressTLS 1:hosts:[]string 2:secretName?:string
NetworkPolicy kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:NetworkPolicySpec
NetworkPolicyEgressRule 1:ports:[]NetworkPolicyPort 2:to:[]NetworkPolicyPeer
NetworkPolicyIngressRule 1:ports:[]NetworkPolicyPort 2:from:[]NetworkPolicyPeer
NetworkPolicyPeer 1:podSelector:meta.k8s.io/v1.LabelSelector 2:namespaceSelector:meta.k8s.io/v1.LabelSelector 3:ipBlock:IPBlock
NetworkPolicyPort 1:protocol:string 2:port:intorstring 3:endPort:int
NetworkPolicySpec 1:podSelector:meta.k8s.io/v1.LabelSelector 2:ingress:[]NetworkPolicyIngressRule 3:egress:[]NetworkPolicyEgressRule 4:policyTypes:[]string
ParentReference 1:group?:string@33-38 2:resource?:string@33-38 3:namespace?:string@33-38 4:name?:string@33-38
ServiceBackendPort 1:name?:string 2:number?:int
ServiceCIDR kind@33-38 1:metadata:meta.k8s.io/v1.ObjectMeta@33-38 2:spec:ServiceCIDRSpec@33-38 3:status:ServiceCIDRStatus@33-38
ServiceCIDRSpec 1:cidrs:[]string@33-38
ServiceCIDRStatus 1:conditions:[]meta.k8s.io/v1.Condition@33-38
`,
  "node.k8s.io/v1": `
Overhead 1:podFixed:{}quantity
RuntimeClass kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:handler:string 3:overhead:Overhead 4:scheduling:Scheduling
Scheduling 1:nodeSelector:{}string 2:tolerations:[]v1.Toleration
`,
  "policy/v1": `
PodDisruptionBudget kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:PodDisruptionBudgetSpec 3:status:PodDisruptionBudgetStatus
PodDisruptionBudgetSpec 1:minAvailable:intorstring 2:selector:meta.k8s.io/v1.LabelSelector 3:maxUnavailable:intorstring 4:unhealthyPodEvictionPolicy:string
PodDisruptionBudgetStatus 1:observedGeneration?:int 2:disruptedPods:{}time 3:disruptionsAllowed:int 4:currentHealthy:int 5:desiredHealthy:int 6:expectedPods:int 7:conditions:[]meta.k8s.io/v1.Condition
`,
  "rbac.authorization.k8s.io/v1": `
AggregationRule 1:clusterRoleSelectors:[]meta.k8s.io/v1.LabelSelector
ClusterRole kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:rules!:[]PolicyRule 3:aggregationRule:AggregationRule
ClusterRoleBinding kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:subjects:[]Subject 3:roleRef:RoleRef
PolicyRule 1:verbs!:[]string 2:apiGroups:[]string 3:resources:[]string 4:resourceNames:[]string 5:nonResourceURLs:[]string
Role kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:rules!:[]PolicyRule
RoleBinding kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:subjects:[]Subject 3:roleRef:RoleRef
RoleRef 1:apiGroup:string 2:kind:string 3:name:string
Subject 1:kind:string 2:apiGroup?:string 3:name:string 4:namespace?:string
`,
  "resource.k8s.io/v1": `
AllocatedDeviceStatus 1:driver:string@34-38 2:pool:string@34-38 3:device:string@34-38 7:shareID:string@34-38 4:conditions!:[]meta.k8s.io/v1.Condition@34-38 5:data:json@34-38 6:networkData:NetworkDeviceData@34-38
AllocationResult 1:devices:DeviceAllocationResult@34-38 3:nodeSelector:v1.NodeSelector@34-38 5:allocationTimestamp:time@34-38
CELDeviceSelector 1:expression:string@34-38
CapacityRequestPolicy 1:default!:quantity@34-38 3:validValues:[]quantity@34-38 4:validRange:CapacityRequestPolicyRange@34-38
CapacityRequestPolicyRange 1:min:quantity@34-38 2:max:quantity@34-38 3:step:quantity@34-38
CapacityRequirements 1:requests:{}quantity@34-38
Counter 1:value:quantity@34-38 2:consumptionPolicy:CapacityRequestPolicy@38-38
CounterRequirement 1:value:quantity@38-38 2:valueFrom:CounterValueFrom@38-38
CounterSet 1:name:string@34-38 2:counters:{}Counter@34-38
CounterSetConsumption 1:counterSet:string@38-38 2:counters!:{}quantity@38-38
CounterValueFrom 1:capacityName:string@38-38
Device 1:name:string@34-38 2:attributes:{}DeviceAttribute@34-38 3:capacity:{}DeviceCapacity@34-38 4:consumesCounters:[]DeviceCounterConsumption@34-38 5:nodeName:string@34-38 6:nodeSelector:v1.NodeSelector@34-38 7:allNodes:bool@34-38 8:taints:[]DeviceTaint@34-38 9:bindsToNode:bool@34-38 10:bindingConditions:[]string@34-38 11:bindingFailureConditions:[]string@34-38 12:allowMultipleAllocations:bool@34-38 13:nodeAllocatableResourceMappings:{}NodeAllocatableResourceMapping@36-36 14:nodeAllocatableResources:{}NodeAllocatableResource@37-38
DeviceAllocationConfiguration 1:source:string@34-38 2:requests:[]string@34-38 3::DeviceConfiguration@34-38
DeviceAllocationResult 1:results:[]DeviceRequestAllocationResult@34-38 2:config:[]DeviceAllocationConfiguration@34-38
DeviceAttribute 2:int:int@34-38 3:bool:bool@34-38 4:string:string@34-38 5:version:string@34-38 6:ints:[]int@36-38 7:bools:[]bool@36-38 8:strings:[]string@36-38 9:versions:[]string@36-38
DeviceCapacity 1:value:quantity@34-38 2:requestPolicy:CapacityRequestPolicy@34-38
DeviceClaim 1:requests!:[]DeviceRequest@34-38 2:constraints:[]DeviceConstraint@34-38 3:config:[]DeviceClaimConfiguration@34-38
DeviceClaimConfiguration 1:requests:[]string@34-38 2::DeviceConfiguration@34-38
DeviceClass kind@34-38 1:metadata:meta.k8s.io/v1.ObjectMeta@34-38 2:spec:DeviceClassSpec@34-38
DeviceClassConfiguration 1::DeviceConfiguration@34-38
DeviceClassSpec 1:selectors:[]DeviceSelector@34-38 2:config:[]DeviceClassConfiguration@34-38 4:extendedResourceName:string@34-38 5:extendedResourceRequest:ExtendedResourceRequest@38-38
DeviceConfiguration 1:opaque:OpaqueDeviceConfiguration@34-38
DeviceConstraint 1:requests:[]string@34-38 2:matchAttribute:string@34-38 3:distinctAttribute:string@34-38
DeviceCounterConsumption 1:counterSet:string@34-38 2:counters:{}Counter@34-37 2:counters:{}CounterRequirement@38-38 3:compatibilityGroups:[]string@37-38
DeviceDerivedAttribute 1:name:string@37-38 2:expression:string@37-38
DeviceRequest 1:name:string@34-38 2:exactly:ExactDeviceRequest@34-38 3:firstAvailable:[]DeviceSubRequest@34-38
DeviceRequestAllocationResult 1:request:string@34-38 2:driver:string@34-38 3:pool:string@34-38 4:device:string@34-38 5:adminAccess:bool@34-38 6:tolerations:[]DeviceToleration@34-38 7:bindingConditions:[]string@34-38 8:bindingFailureConditions:[]string@34-38 9:shareID:string@34-38 10:consumedCapacity:{}quantity@34-38 11:skipNodeOperations:[]string@37-38 12:consumedCounters:[]CounterSetConsumption@38-38
DeviceSelector 1:cel:CELDeviceSelector@34-38
DeviceSubRequest 1:name:string@34-38 2:deviceClassName:string@34-38 3:selectors:[]DeviceSelector@34-38 4:allocationMode?:string@34-38 5:count?:int@34-38 6:tolerations:[]DeviceToleration@34-38 7:capacity:CapacityRequirements@34-38 8:derivedAttributes:[]DeviceDerivedAttribute@37-38
DeviceTaint 1:key:string@34-38 2:value?:string@34-38 3:effect:string@34-38 4:timeAdded:time@34-38
DeviceTaintRule kind@37-38 1:metadata:meta.k8s.io/v1.ObjectMeta@37-38 2:spec:DeviceTaintRuleSpec@37-38 3:status:DeviceTaintRuleStatus@37-38
DeviceTaintRuleSpec 1:deviceSelector:DeviceTaintSelector@37-38 2:taint:DeviceTaint@37-38
DeviceTaintRuleStatus 1:conditions:[]meta.k8s.io/v1.Condition@37-38
DeviceTaintSelector 2:driver:string@37-38 3:pool:string@37-38 4:device:string@37-38 6:all:bool@38-38
DeviceToleration 1:key?:string@34-38 2:operator?:string@34-38 3:value?:string@34-38 4:effect?:string@34-38 5:tolerationSeconds:int@34-38
ExactDeviceRequest 1:deviceClassName:string@34-38 2:selectors:[]DeviceSelector@34-38 3:allocationMode?:string@34-38 4:count?:int@34-38 5:adminAccess:bool@34-38 6:tolerations:[]DeviceToleration@34-38 7:capacity:CapacityRequirements@34-38 8:derivedAttributes:[]DeviceDerivedAttribute@37-38
ExtendedResourceRequest 1:capacity:CapacityRequirements@38-38
NetworkDeviceData 1:interfaceName?:string@34-38 2:ips:[]string@34-38 3:hardwareAddress?:string@34-38
NodeAllocatableMapping 1:capacityKey:string@37-38 2:capacityMultiplier:quantity@37-38 3:deviceMultiplier:quantity@37-38
NodeAllocatableOverhead 1:perPod:quantity@37-38 2:perContainer:quantity@37-38
NodeAllocatableResource 3:mapping:NodeAllocatableMapping@37-38 4:overhead:NodeAllocatableOverhead@37-38
NodeAllocatableResourceMapping 1:capacityKey:string@36-36 2:allocationMultiplier:quantity@36-36
OpaqueDeviceConfiguration 1:driver:string@34-38 2:parameters:json@34-38
ResourceClaim kind@34-38 1:metadata:meta.k8s.io/v1.ObjectMeta@34-38 2:spec:ResourceClaimSpec@34-38 3:status:ResourceClaimStatus@34-38
ResourceClaimConsumerReference 1:apiGroup?:string@34-38 3:resource:string@34-38 4:name:string@34-38 5:uid:string@34-38
ResourceClaimSpec 1:devices:DeviceClaim@34-38
ResourceClaimStatus 1:allocation:AllocationResult@34-38 2:reservedFor:[]ResourceClaimConsumerReference@34-38 4:devices:[]AllocatedDeviceStatus@34-38
ResourceClaimTemplate kind@34-38 1:metadata:meta.k8s.io/v1.ObjectMeta@34-38 2:spec:ResourceClaimTemplateSpec@34-38
ResourceClaimTemplateSpec 1:metadata:meta.k8s.io/v1.ObjectMeta@34-38 2:spec:ResourceClaimSpec@34-38
ResourcePool 1:name:string@34-38 2:generation:int@34-38 3:resourceSliceCount:int@34-38
ResourceSlice kind@34-38 1:metadata:meta.k8s.io/v1.ObjectMeta@34-38 2:spec:ResourceSliceSpec@34-38
ResourceSliceSpec 1:driver:string@34-38 2:pool:ResourcePool@34-38 3:nodeName:string@34-38 4:nodeSelector:v1.NodeSelector@34-38 5:allNodes:bool@34-38 6:devices!:[]Device@34-34 6:devices:[]Device@35-38 7:perDeviceNodeSelection:bool@34-38 8:sharedCounters:[]CounterSet@34-38 9:partitionTypeAttribute:string@37-38 10:skipNodeOperations:[]string@37-38
`,
  "scheduling.k8s.io/v1": `
PriorityClass kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:value:int 3:globalDefault?:bool 4:description?:string 5:preemptionPolicy:string
WorkloadPodGroupAllDisruptionMode 
WorkloadPodGroupBasicSchedulingPolicy 
WorkloadPodGroupDisruptionMode 1:single:WorkloadPodGroupSingleDisruptionMode@38-38 2:all:WorkloadPodGroupAllDisruptionMode@38-38
WorkloadPodGroupGangSchedulingPolicy 1:minCount:int@38-38
WorkloadPodGroupResourceClaim 1:name:string@38-38 2:resourceClaimName:string@38-38 3:resourceClaimTemplateName:string@38-38
WorkloadPodGroupSchedulingConstraints 1:topology:[]WorkloadTopologyConstraint@38-38
WorkloadPodGroupSchedulingPolicy 1:basic:WorkloadPodGroupBasicSchedulingPolicy@38-38 2:gang:WorkloadPodGroupGangSchedulingPolicy@38-38
WorkloadPodGroupSingleDisruptionMode 
WorkloadTopologyConstraint 1:key:string@38-38
`,
  "scheduling.k8s.io/v1alpha3": `
TopologyConstraint 1:key:string@37-37
WorkloadPodGroupAllDisruptionMode 
WorkloadPodGroupBasicSchedulingPolicy 
WorkloadPodGroupDisruptionMode 1:single:WorkloadPodGroupSingleDisruptionMode@37-37 2:all:WorkloadPodGroupAllDisruptionMode@37-37
WorkloadPodGroupGangSchedulingPolicy 1:minCount:int@37-37
WorkloadPodGroupResourceClaim 1:name:string@37-37 2:resourceClaimName:string@37-37 3:resourceClaimTemplateName:string@37-37
WorkloadPodGroupSchedulingConstraints 1:topology:[]TopologyConstraint@37-37
WorkloadPodGroupSchedulingPolicy 1:basic:WorkloadPodGroupBasicSchedulingPolicy@37-37 2:gang:WorkloadPodGroupGangSchedulingPolicy@37-37
WorkloadPodGroupSingleDisruptionMode 
`,
  "storage.k8s.io/v1": `
CSIDriver kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:CSIDriverSpec
CSIDriverSpec 1:attachRequired:bool 2:podInfoOnMount:bool 3:volumeLifecycleModes:[]string 4:storageCapacity:bool 5:fsGroupPolicy:string 6:tokenRequests:[]TokenRequest 7:requiresRepublish:bool 8:seLinuxMount:bool 9:nodeAllocatableUpdatePeriodSeconds:int@33-38 10:serviceAccountTokenInSecrets:bool@35-38 11:preventPodSchedulingIfMissing:bool@36-38
CSINode kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:CSINodeSpec 3:status:CSINodeStatus@37-38
CSINodeDriver 1:name:string 2:nodeID:string 3:topologyKeys!:[]string 4:allocatable:VolumeNodeResources
CSINodeDriverRegistration 1:name:string@38-38 2:nodeID:string@38-38
CSINodeSpec 1:drivers!:[]CSINodeDriver 2:driverRegistrations:[]CSINodeDriverRegistration@38-38
CSINodeStatus 1:storageHealth:[]StorageHealth@37-38
CSIStorageCapacity kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:nodeTopology:meta.k8s.io/v1.LabelSelector 3:storageClassName:string 4:capacity:quantity 5:maximumVolumeSize:quantity
StorageClass kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:provisioner:string 3:parameters:{}string 4:reclaimPolicy:string 5:mountOptions:[]string 6:allowVolumeExpansion:bool 7:volumeBindingMode:string 8:allowedTopologies:[]v1.TopologySelectorTerm
StorageHealth 1:name:string@37-38 2:healthConditions:[]StorageHealthCondition@37-38
StorageHealthCondition 1:status:string@37-38 2:reason:string@37-38 3:message?:string@37-38 4:accessMode:string@37-38 5:volumeMode:string@37-38 6:lastTransitionTime:time@37-38
TokenRequest 1:audience:string 2:expirationSeconds:int
VolumeAttachment kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:VolumeAttachmentSpec 3:status:VolumeAttachmentStatus
VolumeAttachmentSource 1:persistentVolumeName:string 2:inlineVolumeSpec:v1.PersistentVolumeSpec
VolumeAttachmentSpec 1:attacher:string 2:source:VolumeAttachmentSource 3:nodeName:string
VolumeAttachmentStatus 1:attached:bool 2:attachmentMetadata:{}string 3:attachError:VolumeError 4:detachError:VolumeError
VolumeAttributesClass kind@34-38 1:metadata:meta.k8s.io/v1.ObjectMeta@34-38 2:driverName:string@34-38 3:parameters:{}string@34-38
VolumeError 1:time:time 2:message?:string 3:errorCode:int@33-38
VolumeNodeResources 1:count:int
`,
  "storagemigration.k8s.io/v1": `
StorageVersionMigration kind@37-38 1:metadata:meta.k8s.io/v1.ObjectMeta@37-38 2:spec:StorageVersionMigrationSpec@37-38 3:status:StorageVersionMigrationStatus@37-38
StorageVersionMigrationSpec 1:resource:meta.k8s.io/v1.GroupResource@37-38
StorageVersionMigrationStatus 1:conditions:[]meta.k8s.io/v1.Condition@37-38 2:resourceVersion?:string@37-38
`,
  "v1": `
AWSElasticBlockStoreVolumeSource 1:volumeID:string 2:fsType?:string 3:partition?:int 4:readOnly?:bool
Affinity 1:nodeAffinity:NodeAffinity 2:podAffinity:PodAffinity 3:podAntiAffinity:PodAntiAffinity
AppArmorProfile 1:type:string@30-38 2:localhostProfile:string@30-38
AttachedVolume 1:name:string 2:devicePath:string
AzureDiskVolumeSource 1:diskName:string 2:diskURI:string 3:cachingMode:string 4:fsType:string 5:readOnly:bool 6:kind:string
AzureFilePersistentVolumeSource 1:secretName:string 2:shareName:string 3:readOnly?:bool 4:secretNamespace!:string
AzureFileVolumeSource 1:secretName:string 2:shareName:string 3:readOnly?:bool
CSIPersistentVolumeSource 1:driver:string 2:volumeHandle:string 3:readOnly?:bool 4:fsType?:string 5:volumeAttributes:{}string 6:controllerPublishSecretRef:SecretReference 7:nodeStageSecretRef:SecretReference 8:nodePublishSecretRef:SecretReference 9:controllerExpandSecretRef:SecretReference 10:nodeExpandSecretRef:SecretReference
CSIVolumeSource 1:driver:string 2:readOnly:bool 3:fsType:string 4:volumeAttributes:{}string 5:nodePublishSecretRef:LocalObjectReference
Capabilities 1:add:[]string 2:drop:[]string
CephFSPersistentVolumeSource 1:monitors!:[]string 2:path?:string 3:user?:string 4:secretFile?:string 5:secretRef:SecretReference 6:readOnly?:bool
CephFSVolumeSource 1:monitors!:[]string 2:path?:string 3:user?:string 4:secretFile?:string 5:secretRef:LocalObjectReference 6:readOnly?:bool
CgroupOptions 1:mountMode:string@38-38
CinderPersistentVolumeSource 1:volumeID:string 2:fsType?:string 3:readOnly?:bool 4:secretRef:SecretReference
CinderVolumeSource 1:volumeID:string 2:fsType?:string 3:readOnly?:bool 4:secretRef:LocalObjectReference
ClaimSource 1:resourceClaimName:string@29-30 2:resourceClaimTemplateName:string@29-30
ClientIPConfig 1:timeoutSeconds:int
ClusterTrustBundleProjection 1:name:string 2:signerName:string 3:labelSelector:meta.k8s.io/v1.LabelSelector 5:optional:bool 4:path:string 6:user:int@37-38
ComponentCondition 1:type:string 2:status:string 3:message?:string 4:error?:string
ComponentStatus kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:conditions:[]ComponentCondition
ConfigMap kind 1:metadata:meta.k8s.io/v1.ObjectMeta 4:immutable:bool 2:data:{}string 3:binaryData:{}bytes
ConfigMapEnvSource 1::LocalObjectReference 2:optional:bool
ConfigMapKeySelector 1::LocalObjectReference 2:key:string 3:optional:bool
ConfigMapNodeConfigSource 1:namespace:string 2:name:string 3:uid?:string 4:resourceVersion?:string 5:kubeletConfigKey:string
ConfigMapProjection 1::LocalObjectReference 2:items:[]KeyToPath 4:optional:bool
ConfigMapVolumeSource 1::LocalObjectReference 2:items:[]KeyToPath 3:defaultMode:int 4:optional:bool 5:defaultUser:int@37-38
Container 1:name:string 2:image?:string 3:command:[]string 4:args:[]string 5:workingDir?:string 6:ports:[]ContainerPort 19:envFrom:[]EnvFromSource 7:env:[]EnvVar 8:resources:ResourceRequirements 23:resizePolicy:[]ContainerResizePolicy 24:restartPolicy:string 25:restartPolicyRules:[]ContainerRestartRule@34-38 9:volumeMounts:[]VolumeMount 21:volumeDevices:[]VolumeDevice 10:livenessProbe:Probe 11:readinessProbe:Probe 22:startupProbe:Probe 12:lifecycle:Lifecycle 13:terminationMessagePath?:string 20:terminationMessagePolicy?:string 14:imagePullPolicy?:string 15:securityContext:SecurityContext 26:hostCgroupNamespace:bool@38-38 16:stdin?:bool 17:stdinOnce?:bool 18:tty?:bool
ContainerExtendedResourceRequest 1:containerName:string@34-38 2:resourceName:string@34-38 3:requestName:string@34-38
ContainerImage 1:names!:[]string 2:sizeBytes?:int
ContainerPort 1:name?:string 2:hostPort?:int 3:containerPort:int 4:protocol?:string 5:hostIP?:string
ContainerResizePolicy 1:resourceName:string 2:restartPolicy:string
ContainerRestartRule 1:action?:string@34-38 2:exitCodes:ContainerRestartRuleOnExitCodes@34-38
ContainerRestartRuleOnExitCodes 1:operator?:string@34-38 2:values:[]int@34-38
ContainerState 1:waiting:ContainerStateWaiting 2:running:ContainerStateRunning 3:terminated:ContainerStateTerminated
ContainerStateRunning 1:startedAt:time
ContainerStateTerminated 1:exitCode:int 2:signal?:int 3:reason?:string 4:message?:string 5:startedAt:time 6:finishedAt:time 7:containerID?:string
ContainerStateWaiting 1:reason?:string 2:message?:string
ContainerStatus 1:name:string 2:state:ContainerState 3:lastState:ContainerState 4:ready:bool 5:restartCount:int 6:image:string 7:imageID:string 8:containerID?:string 9:started:bool 10:allocatedResources:{}quantity 11:resources:ResourceRequirements 12:volumeMounts:[]VolumeMountStatus@30-38 13:user:ContainerUser@31-38 14:allocatedResourcesStatus:[]ResourceStatus@31-38 15:stopSignal:string@33-38
ContainerUser 1:linux:LinuxContainerUser@31-38
DaemonEndpoint 1:Port:int
DownwardAPIProjection 1:items:[]DownwardAPIVolumeFile
DownwardAPIVolumeFile 1:path:string 2:fieldRef:ObjectFieldSelector 3:resourceFieldRef:ResourceFieldSelector 4:mode:int 5:user:int@37-38
DownwardAPIVolumeSource 1:items:[]DownwardAPIVolumeFile 2:defaultMode:int 3:defaultUser:int@37-38
EmptyDirVolumeSource 1:medium?:string 2:sizeLimit:quantity 3:mode:int@37-38
EndpointAddress 1:ip:string 3:hostname?:string 4:nodeName:string 2:targetRef:ObjectReference
EndpointPort 1:name?:string 2:port:int 3:protocol?:string 4:appProtocol:string
EndpointSubset 1:addresses:[]EndpointAddress 2:notReadyAddresses:[]EndpointAddress 3:ports:[]EndpointPort
Endpoints kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:subsets:[]EndpointSubset
EnvFromSource 1:prefix?:string 2:configMapRef:ConfigMapEnvSource 3:secretRef:SecretEnvSource
EnvVar 1:name:string 2:value?:string 3:valueFrom:EnvVarSource
EnvVarSource 1:fieldRef:ObjectFieldSelector 2:resourceFieldRef:ResourceFieldSelector 3:configMapKeyRef:ConfigMapKeySelector 4:secretKeyRef:SecretKeySelector 5:fileKeyRef:FileKeySelector@34-38
EphemeralContainer 1::EphemeralContainerCommon 2:targetContainerName?:string
EphemeralContainerCommon 1:name:string 2:image?:string 3:command:[]string 4:args:[]string 5:workingDir?:string 6:ports:[]ContainerPort 19:envFrom:[]EnvFromSource 7:env:[]EnvVar 8:resources:ResourceRequirements 23:resizePolicy:[]ContainerResizePolicy 24:restartPolicy:string 25:restartPolicyRules:[]ContainerRestartRule@34-38 9:volumeMounts:[]VolumeMount 21:volumeDevices:[]VolumeDevice 10:livenessProbe:Probe 11:readinessProbe:Probe 22:startupProbe:Probe 12:lifecycle:Lifecycle 13:terminationMessagePath?:string 20:terminationMessagePolicy?:string 14:imagePullPolicy?:string 15:securityContext:SecurityContext 26:hostCgroupNamespace:bool@38-38 16:stdin?:bool 17:stdinOnce?:bool 18:tty?:bool
EphemeralVolumeSource 1:volumeClaimTemplate:PersistentVolumeClaimTemplate
Event kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:involvedObject:ObjectReference 3:reason?:string 4:message?:string 5:source:EventSource 6:firstTimestamp:time 7:lastTimestamp:time 8:count?:int 9:type?:string 10:eventTime:microtime 11:series:EventSeries 12:action?:string 13:related:ObjectReference 14:reportingComponent:string 15:reportingInstance:string
EventSeries 1:count?:int 2:lastObservedTime:microtime
EventSource 1:component?:string 2:host?:string
EvictionResponder 1:name:string@37-38 2:priority!:int@37-38
ExecAction 1:command:[]string
ExtraNodeAllocatableResource 1:containerName:string@38-38 2:requests:{}quantity@38-38 3:limits:{}quantity@38-38
FCVolumeSource 1:targetWWNs:[]string 2:lun:int 3:fsType?:string 4:readOnly?:bool 5:wwids:[]string
FileKeySelector 1:volumeName:string@34-38 2:path:string@34-38 3:key:string@34-38 4:optional:bool@34-38
FlexPersistentVolumeSource 1:driver:string 2:fsType?:string 3:secretRef:SecretReference 4:readOnly?:bool 5:options:{}string
FlexVolumeSource 1:driver:string 2:fsType?:string 3:secretRef:LocalObjectReference 4:readOnly?:bool 5:options:{}string
FlockerVolumeSource 1:datasetName?:string 2:datasetUUID?:string
GCEPersistentDiskVolumeSource 1:pdName:string 2:fsType?:string 3:partition?:int 4:readOnly?:bool
GRPCAction 1:port:int 2:service!:string 3:mode:string@37-38
GitRepoVolumeSource 1:repository:string 2:revision?:string 3:directory?:string
GlusterfsPersistentVolumeSource 1:endpoints:string 2:path:string 3:readOnly?:bool 4:endpointsNamespace:string
GlusterfsVolumeSource 1:endpoints:string 2:path:string 3:readOnly?:bool
HTTPGetAction 1:path?:string 2:port:intorstring 3:host?:string 4:scheme?:string 5:httpHeaders:[]HTTPHeader 6:protocol:string@37-38
HTTPHeader 1:name:string 2:value:string
HostAlias 1:ip?:string@29-29 1:ip:string@30-38 2:hostnames:[]string
HostIP 1:ip?:string@29-29 1:ip:string@30-38
HostPathVolumeSource 1:path:string 2:type:string
ISCSIPersistentVolumeSource 1:targetPortal:string 2:iqn:string 3:lun:int 4:iscsiInterface?:string 5:fsType?:string 6:readOnly?:bool 7:portals:[]string 8:chapAuthDiscovery?:bool 11:chapAuthSession?:bool 10:secretRef:SecretReference 12:initiatorName:string
ISCSIVolumeSource 1:targetPortal:string 2:iqn:string 3:lun:int 4:iscsiInterface?:string 5:fsType?:string 6:readOnly?:bool 7:portals:[]string 8:chapAuthDiscovery?:bool 11:chapAuthSession?:bool 10:secretRef:LocalObjectReference 12:initiatorName:string
ImageVolumeSource 1:reference?:string@31-38 2:pullPolicy?:string@31-38
ImageVolumeStatus 1:imageRef?:string@36-38
KeyToPath 1:key:string 2:path:string 3:mode:int 4:user:int@37-38
Lifecycle 1:postStart:LifecycleHandler 2:preStop:LifecycleHandler 3:stopSignal:string@33-38
LifecycleHandler 1:exec:ExecAction 2:httpGet:HTTPGetAction 3:tcpSocket:TCPSocketAction 4:sleep:SleepAction
LimitRange kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:LimitRangeSpec
LimitRangeItem 1:type:string 2:max:{}quantity 3:min:{}quantity 4:default:{}quantity 5:defaultRequest:{}quantity 6:maxLimitRequestRatio:{}quantity
LimitRangeSpec 1:limits!:[]LimitRangeItem
LinuxContainerUser 1:uid:int@31-38 2:gid:int@31-38 3:supplementalGroups:[]int@31-38
LoadBalancerIngress 1:ip?:string 2:hostname?:string 3:ipMode:string 4:ports:[]PortStatus
LoadBalancerStatus 1:ingress:[]LoadBalancerIngress
LocalObjectReference 1:name?:string
LocalVolumeSource 1:path:string 2:fsType:string
ModifyVolumeStatus 1:targetVolumeAttributesClassName?:string 2:status:string
NFSVolumeSource 1:server:string 2:path:string 3:readOnly?:bool
Namespace kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:NamespaceSpec 3:status:NamespaceStatus
NamespaceCondition 1:type:string 2:status:string 4:lastTransitionTime:time 5:reason?:string 6:message?:string
NamespaceSpec 1:finalizers:[]string
NamespaceStatus 1:phase?:string 2:conditions:[]NamespaceCondition
Node kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:NodeSpec 3:status:NodeStatus
NodeAddress 1:type:string 2:address:string
NodeAffinity 1:requiredDuringSchedulingIgnoredDuringExecution:NodeSelector 2:preferredDuringSchedulingIgnoredDuringExecution:[]PreferredSchedulingTerm
NodeAllocatableMappedResources 1:name:string@37-37 2:quantity!:quantity@37-37
NodeAllocatableOverheadResources 1:name:string@37-37 2:perPod:quantity@37-37 3:perContainer:quantity@37-37
NodeAllocatableResourceClaimStatus 1:resourceClaimName:string@36-37 2:containers:[]string@36-37 3:resources!:{}quantity@36-36 4:mapping:[]NodeAllocatableMappedResources@37-37 5:overhead:[]NodeAllocatableOverheadResources@37-37
NodeCondition 1:type:string 2:status:string 3:lastHeartbeatTime:time 4:lastTransitionTime:time 5:reason?:string 6:message?:string
NodeConfigSource 2:configMap:ConfigMapNodeConfigSource
NodeConfigStatus 1:assigned:NodeConfigSource 2:active:NodeConfigSource 3:lastKnownGood:NodeConfigSource 4:error?:string
NodeDaemonEndpoints 1:kubeletEndpoint:DaemonEndpoint
NodeFeatures 1:supplementalGroupsPolicy:bool@31-38
NodePodPreemptionPolicy 1:disableResizePreemption:[]string@37-38
NodeRuntimeHandler 1:name:string@30-38 2:features:NodeRuntimeHandlerFeatures@30-38
NodeRuntimeHandlerFeatures 1:recursiveReadOnlyMounts:bool@30-38 2:userNamespaces:bool@31-38 3:cgroupNamespaces:bool@38-38
NodeSelector 1:nodeSelectorTerms!:[]NodeSelectorTerm
NodeSelectorRequirement 1:key:string 2:operator:string 3:values:[]string
NodeSelectorTerm 1:matchExpressions:[]NodeSelectorRequirement 2:matchFields:[]NodeSelectorRequirement
NodeSpec 1:podCIDR?:string 7:podCIDRs:[]string 3:providerID?:string 4:unschedulable?:bool 5:taints:[]Taint 6:configSource:NodeConfigSource 2:externalID?:string 8:podPreemptionPolicy:NodePodPreemptionPolicy@37-38
NodeStatus 1:capacity:{}quantity 2:allocatable:{}quantity 3:phase?:string 4:conditions:[]NodeCondition 5:addresses:[]NodeAddress 6:daemonEndpoints:NodeDaemonEndpoints 7:nodeInfo:NodeSystemInfo 8:images:[]ContainerImage 9:volumesInUse:[]string 10:volumesAttached:[]AttachedVolume 11:config:NodeConfigStatus 12:runtimeHandlers:[]NodeRuntimeHandler@30-38 13:features:NodeFeatures@31-38 14:declaredFeatures:[]string@35-38
NodeSwapStatus 1:capacity:int@33-38
NodeSystemInfo 1:machineID:string 2:systemUUID:string 3:bootID:string 4:kernelVersion:string 5:osImage:string 6:containerRuntimeVersion:string 7:kubeletVersion:string 8:kubeProxyVersion:string 9:operatingSystem:string 10:architecture:string 11:swap:NodeSwapStatus@33-38 12:runningInUserNamespace:bool@37-38
ObjectFieldSelector 1:apiVersion?:string 2:fieldPath:string
ObjectReference 1:kind?:string 2:namespace?:string 3:name?:string 4:uid?:string 5:apiVersion?:string 6:resourceVersion?:string 7:fieldPath?:string
PersistentVolume kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:PersistentVolumeSpec 3:status:PersistentVolumeStatus
PersistentVolumeClaim kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:PersistentVolumeClaimSpec 3:status:PersistentVolumeClaimStatus
PersistentVolumeClaimCondition 1:type:string 2:status:string 3:lastProbeTime:time 4:lastTransitionTime:time 5:reason?:string 6:message?:string
PersistentVolumeClaimSpec 1:accessModes:[]string 4:selector:meta.k8s.io/v1.LabelSelector 2:resources:VolumeResourceRequirements 3:volumeName?:string 5:storageClassName:string 6:volumeMode:string 7:dataSource:TypedLocalObjectReference 8:dataSourceRef:TypedObjectReference 9:volumeAttributesClassName:string
PersistentVolumeClaimStatus 1:phase?:string 2:accessModes:[]string 3:capacity:{}quantity 4:conditions:[]PersistentVolumeClaimCondition 5:allocatedResources:{}quantity 7:allocatedResourceStatuses:{}string 8:currentVolumeAttributesClassName:string 9:modifyVolumeStatus:ModifyVolumeStatus 10:healthStatus:VolumeHealthStatus@37-38
PersistentVolumeClaimTemplate 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:PersistentVolumeClaimSpec
PersistentVolumeClaimVolumeSource 1:claimName:string 2:readOnly?:bool
PersistentVolumeSource 1:gcePersistentDisk:GCEPersistentDiskVolumeSource 2:awsElasticBlockStore:AWSElasticBlockStoreVolumeSource 3:hostPath:HostPathVolumeSource 4:glusterfs:GlusterfsPersistentVolumeSource 5:nfs:NFSVolumeSource 6:rbd:RBDPersistentVolumeSource 7:iscsi:ISCSIPersistentVolumeSource 8:cinder:CinderPersistentVolumeSource 9:cephfs:CephFSPersistentVolumeSource 10:fc:FCVolumeSource 11:flocker:FlockerVolumeSource 12:flexVolume:FlexPersistentVolumeSource 13:azureFile:AzureFilePersistentVolumeSource 14:vsphereVolume:VsphereVirtualDiskVolumeSource 15:quobyte:QuobyteVolumeSource 16:azureDisk:AzureDiskVolumeSource 17:photonPersistentDisk:PhotonPersistentDiskVolumeSource 18:portworxVolume:PortworxVolumeSource 19:scaleIO:ScaleIOPersistentVolumeSource 20:local:LocalVolumeSource 21:storageos:StorageOSPersistentVolumeSource 22:csi:CSIPersistentVolumeSource
PersistentVolumeSpec 1:capacity:{}quantity 2::PersistentVolumeSource 3:accessModes:[]string 4:claimRef:ObjectReference 5:persistentVolumeReclaimPolicy?:string 6:storageClassName?:string 7:mountOptions:[]string 8:volumeMode:string 9:nodeAffinity:VolumeNodeAffinity 10:volumeAttributesClassName:string
PersistentVolumeStatus 1:phase?:string 2:message?:string 3:reason?:string 4:lastPhaseTransitionTime:time
PhotonPersistentDiskVolumeSource 1:pdID:string 2:fsType?:string
Pod kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:PodSpec 3:status:PodStatus
PodAffinity 1:requiredDuringSchedulingIgnoredDuringExecution:[]PodAffinityTerm 2:preferredDuringSchedulingIgnoredDuringExecution:[]WeightedPodAffinityTerm
PodAffinityTerm 1:labelSelector:meta.k8s.io/v1.LabelSelector 2:namespaces:[]string 3:topologyKey:string 4:namespaceSelector:meta.k8s.io/v1.LabelSelector 5:matchLabelKeys:[]string 6:mismatchLabelKeys:[]string
PodAntiAffinity 1:requiredDuringSchedulingIgnoredDuringExecution:[]PodAffinityTerm 2:preferredDuringSchedulingIgnoredDuringExecution:[]WeightedPodAffinityTerm
PodCertificateProjection 1:signerName?:string@34-38 2:keyType?:string@34-38 3:maxExpirationSeconds:int@34-38 4:credentialBundlePath?:string@34-38 5:keyPath?:string@34-38 6:certificateChainPath?:string@34-38 7:userAnnotations:{}string@35-38 8:user:int@37-38
PodCondition 1:type:string 7:observedGeneration?:int@33-38 2:status:string 3:lastProbeTime:time 4:lastTransitionTime:time 5:reason?:string 6:message?:string
PodDNSConfig 1:nameservers:[]string 2:searches:[]string 3:options:[]PodDNSConfigOption
PodDNSConfigOption 1:name?:string 2:value:string
PodExtendedResourceClaimStatus 1:requestMappings!:[]ContainerExtendedResourceRequest@34-38 2:resourceClaimName:string@34-38
PodIP 1:ip?:string@29-29 1:ip:string@30-38
PodOS 1:name:string
PodReadinessGate 1:conditionType:string
PodResourceClaim 1:name:string 2:source:ClaimSource@29-30 3:resourceClaimName:string@31-38 4:resourceClaimTemplateName:string@31-38
PodResourceClaimStatus 1:name:string 2:resourceClaimName:string
PodSchedulingGate 1:name:string
PodSchedulingGroup 1:podGroupName:string@36-38
PodSecurityContext 1:seLinuxOptions:SELinuxOptions 8:windowsOptions:WindowsSecurityContextOptions 2:runAsUser:int 6:runAsGroup:int 3:runAsNonRoot:bool 4:supplementalGroups:[]int 12:supplementalGroupsPolicy:string@31-38 5:fsGroup:int 7:sysctls:[]Sysctl 9:fsGroupChangePolicy:string 10:seccompProfile:SeccompProfile 11:appArmorProfile:AppArmorProfile@30-38 13:seLinuxChangePolicy:string@32-38
PodSpec 1:volumes:[]Volume 20:initContainers:[]Container 2:containers!:[]Container 34:ephemeralContainers:[]EphemeralContainer 3:restartPolicy?:string 4:terminationGracePeriodSeconds:int 5:activeDeadlineSeconds:int 6:dnsPolicy?:string 7:nodeSelector:{}string 8:serviceAccountName?:string 9:serviceAccount?:string 21:automountServiceAccountToken:bool 10:nodeName?:string 11:hostNetwork?:bool 12:hostPID?:bool 13:hostIPC?:bool 27:shareProcessNamespace:bool 14:securityContext:PodSecurityContext 15:imagePullSecrets:[]LocalObjectReference 16:hostname?:string 17:subdomain?:string 18:affinity:Affinity 19:schedulerName?:string 22:tolerations:[]Toleration 23:hostAliases:[]HostAlias 24:priorityClassName?:string 25:priority:int 26:dnsConfig:PodDNSConfig 28:readinessGates:[]PodReadinessGate 29:runtimeClassName:string 30:enableServiceLinks:bool 31:preemptionPolicy:string 32:overhead:{}quantity 33:topologySpreadConstraints:[]TopologySpreadConstraint 35:setHostnameAsFQDN:bool 36:os:PodOS 37:hostUsers:bool 38:schedulingGates:[]PodSchedulingGate 39:resourceClaims:[]PodResourceClaim 40:resources:ResourceRequirements@32-38 41:hostnameOverride:string@34-38 42:workloadRef:WorkloadReference@35-35 43:schedulingGroup:PodSchedulingGroup@36-38 44:evictionResponders:[]EvictionResponder@37-38 45:podNetwork:string@38-38
PodStatus 17:observedGeneration?:int@33-38 1:phase?:string 2:conditions:[]PodCondition 3:message?:string 4:reason?:string 11:nominatedNodeName?:string 5:hostIP?:string 16:hostIPs:[]HostIP 6:podIP?:string 12:podIPs:[]PodIP 7:startTime:time 10:initContainerStatuses:[]ContainerStatus 8:containerStatuses:[]ContainerStatus 9:qosClass?:string 13:ephemeralContainerStatuses:[]ContainerStatus 14:resize?:string 15:resourceClaimStatuses:[]PodResourceClaimStatus 18:extendedResourceClaimStatus:PodExtendedResourceClaimStatus@34-38 19:allocatedResources:{}quantity@35-38 20:resources:ResourceRequirements@35-38 21:nodeAllocatableResourceClaimStatuses:[]NodeAllocatableResourceClaimStatus@36-37 22:volumeHealth:[]PodVolumeHealth@37-37 24:extraNodeAllocatableResources:[]ExtraNodeAllocatableResource@38-38 23:volumeStatuses:[]PodVolumeStatus@38-38
PodTemplate kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:template:PodTemplateSpec
PodTemplateSpec 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:PodSpec
PodVolumeHealth 1:name:string@37-37 2:healthConditions:[]VolumeHealthCondition@37-37 3:lastTransitionTime:time@37-37
PodVolumeStatus 1:name:string@38-38 2:healthStatus:VolumeHealthStatus@38-38 3:hostPhase?:string@38-38
PortStatus 1:port:int 2:protocol:string 3:error:string
PortworxVolumeSource 1:volumeID:string 2:fsType?:string 3:readOnly?:bool
PreferredSchedulingTerm 1:weight:int 2:preference:NodeSelectorTerm
Probe 1::ProbeHandler 2:initialDelaySeconds?:int 3:timeoutSeconds?:int 4:periodSeconds?:int 5:successThreshold?:int 6:failureThreshold?:int 7:terminationGracePeriodSeconds:int
ProbeHandler 1:exec:ExecAction 2:httpGet:HTTPGetAction 3:tcpSocket:TCPSocketAction 4:grpc:GRPCAction
ProjectedVolumeSource 1:sources!:[]VolumeProjection 2:defaultMode:int 3:defaultUser:int@37-38
QuobyteVolumeSource 1:registry:string 2:volume:string 3:readOnly?:bool 4:user?:string 5:group?:string 6:tenant?:string
RBDPersistentVolumeSource 1:monitors!:[]string 2:image:string 3:fsType?:string 4:pool?:string 5:user?:string 6:keyring?:string 7:secretRef:SecretReference 8:readOnly?:bool
RBDVolumeSource 1:monitors!:[]string 2:image:string 3:fsType?:string 4:pool?:string 5:user?:string 6:keyring?:string 7:secretRef:LocalObjectReference 8:readOnly?:bool
ReplicationController kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:ReplicationControllerSpec 3:status:ReplicationControllerStatus
ReplicationControllerCondition 1:type:string 2:status:string 3:lastTransitionTime:time 4:reason?:string 5:message?:string
ReplicationControllerSpec 1:replicas:int 4:minReadySeconds?:int 2:selector:{}string 3:template:PodTemplateSpec
ReplicationControllerStatus 1:replicas:int 2:fullyLabeledReplicas?:int 4:readyReplicas?:int 5:availableReplicas?:int 3:observedGeneration?:int 6:conditions:[]ReplicationControllerCondition
ResourceClaim 1:name:string 2:request?:string@31-38
ResourceFieldSelector 1:containerName?:string 2:resource:string 3:divisor:quantity
ResourceHealth 1:resourceID:string@31-38 2:health?:string@31-38 6:message:string@36-38
ResourceQuota kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:ResourceQuotaSpec 3:status:ResourceQuotaStatus
ResourceQuotaSpec 1:hard:{}quantity 2:scopes:[]string 3:scopeSelector:ScopeSelector
ResourceQuotaStatus 1:hard:{}quantity 2:used:{}quantity
ResourceRequirements 1:limits:{}quantity 2:requests:{}quantity 3:claims:[]ResourceClaim
ResourceStatus 1:name:string@31-38 2:resources:[]ResourceHealth@31-38
SELinuxOptions 1:user?:string 2:role?:string 3:type?:string 4:level?:string
ScaleIOPersistentVolumeSource 1:gateway:string 2:system:string 3:secretRef!:SecretReference 4:sslEnabled?:bool 5:protectionDomain?:string 6:storagePool?:string 7:storageMode?:string 8:volumeName?:string 9:fsType?:string 10:readOnly?:bool
ScaleIOVolumeSource 1:gateway:string 2:system:string 3:secretRef!:LocalObjectReference 4:sslEnabled?:bool 5:protectionDomain?:string 6:storagePool?:string 7:storageMode?:string 8:volumeName?:string 9:fsType?:string 10:readOnly?:bool
ScopeSelector 1:matchExpressions:[]ScopedResourceSelectorRequirement
ScopedResourceSelectorRequirement 1:scopeName:string 2:operator:string 3:values:[]string
SeccompProfile 1:type:string 2:localhostProfile:string 3:oci:SecurityProfileOCI@38-38
Secret kind 1:metadata:meta.k8s.io/v1.ObjectMeta 5:immutable:bool 2:data:{}bytes 4:stringData:{}string 3:type?:string
SecretEnvSource 1::LocalObjectReference 2:optional:bool
SecretKeySelector 1::LocalObjectReference 2:key:string 3:optional:bool
SecretProjection 1::LocalObjectReference 2:items:[]KeyToPath 4:optional:bool
SecretReference 1:name?:string 2:namespace?:string
SecretVolumeSource 1:secretName?:string 2:items:[]KeyToPath 3:defaultMode:int 4:optional:bool 5:defaultUser:int@37-38
SecurityContext 1:capabilities:Capabilities 2:privileged:bool 3:seLinuxOptions:SELinuxOptions 10:windowsOptions:WindowsSecurityContextOptions 4:runAsUser:int 8:runAsGroup:int 5:runAsNonRoot:bool 6:readOnlyRootFilesystem:bool 7:allowPrivilegeEscalation:bool 9:procMount:string 11:seccompProfile:SeccompProfile 12:appArmorProfile:AppArmorProfile@30-38 13:cgroupOptions:CgroupOptions@38-38
SecurityProfileOCI 1:ref:string@38-38 2:baseProfile:SecurityProfileOCIBase@38-38
SecurityProfileOCIBase 1:type:string@38-38 2:localhostProfile:string@38-38
Service kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:spec:ServiceSpec 3:status:ServiceStatus
ServiceAccount kind 1:metadata:meta.k8s.io/v1.ObjectMeta 2:secrets:[]ObjectReference 3:imagePullSecrets:[]LocalObjectReference 4:automountServiceAccountToken:bool
ServiceAccountTokenProjection 1:audience?:string 2:expirationSeconds:int 3:path:string 4:user:int@37-38
ServicePort 1:name?:string 2:protocol?:string 6:appProtocol:string 3:port:int 4:targetPort:intorstring 5:nodePort?:int
ServiceSpec 1:ports:[]ServicePort 2:selector:{}string 3:clusterIP?:string 18:clusterIPs:[]string 4:type?:string 5:externalIPs:[]string 7:sessionAffinity?:string 8:loadBalancerIP?:string 9:loadBalancerSourceRanges:[]string 10:externalName?:string 11:externalTrafficPolicy?:string 12:healthCheckNodePort?:int 13:publishNotReadyAddresses?:bool 14:sessionAffinityConfig:SessionAffinityConfig 19:ipFamilies:[]string 17:ipFamilyPolicy:string 20:allocateLoadBalancerNodePorts:bool 21:loadBalancerClass:string 22:internalTrafficPolicy:string 23:trafficDistribution:string@30-38
ServiceStatus 1:loadBalancer:LoadBalancerStatus 2:conditions:[]meta.k8s.io/v1.Condition
SessionAffinityConfig 1:clientIP:ClientIPConfig
SleepAction 1:seconds:int
StorageOSPersistentVolumeSource 1:volumeName?:string 2:volumeNamespace?:string 3:fsType?:string 4:readOnly?:bool 5:secretRef:ObjectReference
StorageOSVolumeSource 1:volumeName?:string 2:volumeNamespace?:string 3:fsType?:string 4:readOnly?:bool 5:secretRef:LocalObjectReference
Sysctl 1:name:string 2:value:string
TCPSocketAction 1:port:intorstring 2:host?:string
Taint 1:key:string 2:value?:string 3:effect:string 4:timeAdded:time
Toleration 1:key?:string 2:operator?:string 3:value?:string 4:effect?:string 5:tolerationSeconds:int
TopologySelectorLabelRequirement 1:key:string 2:values!:[]string
TopologySelectorTerm 1:matchLabelExpressions:[]TopologySelectorLabelRequirement
TopologySpreadConstraint 1:maxSkew:int 2:topologyKey:string 3:whenUnsatisfiable:string 4:labelSelector:meta.k8s.io/v1.LabelSelector 5:minDomains:int 6:nodeAffinityPolicy:string 7:nodeTaintsPolicy:string 8:matchLabelKeys:[]string
TypedLocalObjectReference 1:apiGroup!:string 2:kind:string 3:name:string
TypedObjectReference 1:apiGroup!:string 2:kind:string 3:name:string 4:namespace:string
Volume 1:name:string 2::VolumeSource
VolumeDevice 1:name:string 2:devicePath:string
VolumeHealthCondition 1:status:string@37-38 2:reason:string@37-38 3:message?:string@37-38
VolumeHealthStatus 1:healthConditions:[]VolumeHealthCondition@37-38 2:lastTransitionTime:time@37-38
VolumeMount 1:name:string 2:readOnly?:bool 7:recursiveReadOnly:string@30-38 3:mountPath:string 4:subPath?:string 5:mountPropagation:string 6:subPathExpr?:string 8:bindMountOptions:[]string@37-38
VolumeMountStatus 1:name:string@30-38 2:mountPath:string@30-38 3:readOnly?:bool@30-38 4:recursiveReadOnly:string@30-38 5:volumeStatus:VolumeStatus@36-38
VolumeNodeAffinity 1:required:NodeSelector
VolumeProjection 1:secret:SecretProjection 2:downwardAPI:DownwardAPIProjection 3:configMap:ConfigMapProjection 4:serviceAccountToken:ServiceAccountTokenProjection 5:clusterTrustBundle:ClusterTrustBundleProjection 6:podCertificate:PodCertificateProjection@34-38
VolumeResourceRequirements 1:limits:{}quantity 2:requests:{}quantity
VolumeSource 1:hostPath:HostPathVolumeSource 2:emptyDir:EmptyDirVolumeSource 3:gcePersistentDisk:GCEPersistentDiskVolumeSource 4:awsElasticBlockStore:AWSElasticBlockStoreVolumeSource 5:gitRepo:GitRepoVolumeSource 6:secret:SecretVolumeSource 7:nfs:NFSVolumeSource 8:iscsi:ISCSIVolumeSource 9:glusterfs:GlusterfsVolumeSource 10:persistentVolumeClaim:PersistentVolumeClaimVolumeSource 11:rbd:RBDVolumeSource 12:flexVolume:FlexVolumeSource 13:cinder:CinderVolumeSource 14:cephfs:CephFSVolumeSource 15:flocker:FlockerVolumeSource 16:downwardAPI:DownwardAPIVolumeSource 17:fc:FCVolumeSource 18:azureFile:AzureFileVolumeSource 19:configMap:ConfigMapVolumeSource 20:vsphereVolume:VsphereVirtualDiskVolumeSource 21:quobyte:QuobyteVolumeSource 22:azureDisk:AzureDiskVolumeSource 23:photonPersistentDisk:PhotonPersistentDiskVolumeSource 26:projected:ProjectedVolumeSource 24:portworxVolume:PortworxVolumeSource 25:scaleIO:ScaleIOVolumeSource 27:storageos:StorageOSVolumeSource 28:csi:CSIVolumeSource 29:ephemeral:EphemeralVolumeSource 30:image:ImageVolumeSource@31-38
VolumeStatus 1:image:ImageVolumeStatus@36-38
VsphereVirtualDiskVolumeSource 1:volumePath:string 2:fsType?:string 3:storagePolicyName?:string 4:storagePolicyID?:string
WeightedPodAffinityTerm 1:weight:int 2:podAffinityTerm:PodAffinityTerm
WindowsSecurityContextOptions 1:gmsaCredentialSpecName:string 2:gmsaCredentialSpec:string 3:runAsUserName:string 4:hostProcess:bool
WorkloadReference 1:name:string@35-35 2:podGroup:string@35-35 3:podGroupReplicaKey?:string@35-35
`,
};
