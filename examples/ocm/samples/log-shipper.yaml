# An add-on that goes to half of its clusters at a time, with its template and its variables.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ClusterManagementAddOn
metadata:
  name: log-shipper
  annotations:
    addon.open-cluster-management.io/lifecycle: addon-manager
spec:
  supportedConfigs:
    - group: addon.open-cluster-management.io
      resource: addontemplates
      defaultConfig: { name: log-shipper }
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      defaultConfig: { namespace: default, name: log-shipper }
  installStrategy:
    type: Placements
    placements:
      - namespace: default
        name: everywhere
        rolloutStrategy:
          type: RollingUpdate
          rollingUpdate: { maxConcurrency: 50% }
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata:
  name: log-shipper
  namespace: default
spec:
  customizedVariables:
    - { name: LOG_LEVEL, value: "4" }
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnTemplate
metadata:
  name: log-shipper
spec:
  addonName: log-shipper
  agentSpec:
    workload:
      manifests:
        - apiVersion: v1
          kind: ServiceAccount
          metadata: { name: log-shipper, namespace: "{{INSTALL_NAMESPACE}}" }
        - apiVersion: v1
          kind: ConfigMap
          metadata: { name: log-shipper, namespace: "{{INSTALL_NAMESPACE}}" }
          data:
            stream: "clusters/{{CLUSTER_NAME}}"
        - apiVersion: apps/v1
          kind: DaemonSet
          metadata: { name: log-shipper, namespace: "{{INSTALL_NAMESPACE}}" }
          spec:
            selector:
              matchLabels: { app: log-shipper }
            template:
              metadata:
                labels: { app: log-shipper }
              spec:
                serviceAccountName: log-shipper
                containers:
                  - name: shipper
                    image: registry.example.com/log-shipper:1.0
                    args: ["--cluster-name={{CLUSTER_NAME}}"]
                    envFrom:
                      - configMapRef: { name: log-shipper }
                    env:
                      - { name: LOG_LEVEL, value: "{{LOG_LEVEL}}" }
        # A pre-delete hook, which stays out of the work.
        - apiVersion: v1
          kind: Pod
          metadata:
            name: log-shipper-flush
            namespace: "{{INSTALL_NAMESPACE}}"
            annotations:
              addon.open-cluster-management.io/addon-pre-delete: ""
          spec:
            restartPolicy: Never
            containers:
              - { name: flush, image: "registry.example.com/log-shipper:1.0", args: [flush] }
