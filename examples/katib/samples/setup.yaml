apiVersion: v1
kind: Namespace
metadata:
  name: kubeflow
  labels:
    katib.kubeflow.org/metrics-collector-injection: enabled
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: katib-config
  namespace: kubeflow
data:
  katib-config.yaml: |
    runtime:
      suggestions:
        - { algorithmName: random, image: registry.example.com/katib/random:1.0 }
        - { algorithmName: grid, image: registry.example.com/katib/grid:1.0 }
      metricsCollectors:
        - { kind: StdOut, image: registry.example.com/katib/collector:1.0 }
