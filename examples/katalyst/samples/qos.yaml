apiVersion: config.katalyst.kubewharf.io/v1alpha1
kind: KatalystCustomConfig
metadata:
  name: qos
  namespace: default
spec:
  targetType: { group: config.katalyst.kubewharf.io, version: v1alpha1, resource: adminqosconfigurations }
  nodeLabelSelectorAllowedKeyList:
    - { priority: 0, keyList: [pool] }
---
apiVersion: config.katalyst.kubewharf.io/v1alpha1
kind: AdminQoSConfiguration
metadata:
  name: everywhere
  namespace: default
spec:
  config:
    reclaimedResourceConfig: { enableReclaim: true }
---
apiVersion: config.katalyst.kubewharf.io/v1alpha1
kind: AdminQoSConfiguration
metadata:
  name: pool-a
  namespace: default
spec:
  nodeLabelSelector: pool=a
  config:
    reclaimedResourceConfig: { enableReclaim: false }
