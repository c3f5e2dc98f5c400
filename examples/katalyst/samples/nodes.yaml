apiVersion: config.katalyst.kubewharf.io/v1alpha1
kind: CustomNodeConfig
metadata:
  name: n1
  labels: { pool: a }
---
apiVersion: config.katalyst.kubewharf.io/v1alpha1
kind: CustomNodeConfig
metadata:
  name: n2
  labels: { pool: b }
---
apiVersion: config.katalyst.kubewharf.io/v1alpha1
kind: CustomNodeConfig
metadata:
  name: n3
