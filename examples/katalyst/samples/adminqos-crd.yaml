# A stand-in for one of Katalyst's kinds of configuration. The operator needs only the status subresource.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: adminqosconfigurations.config.katalyst.kubewharf.io
spec:
  group: config.katalyst.kubewharf.io
  scope: Namespaced
  names: { kind: AdminQoSConfiguration, plural: adminqosconfigurations }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].reason' }
        - { name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].message' }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
