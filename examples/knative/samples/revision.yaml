apiVersion: serving.knative.dev/v1
kind: StagePodAutoscaler
metadata:
  name: hello-00001
  namespace: default
  labels:
    serving.knative.dev/revision: hello-00001
spec:
  stageMinScale: 1
  stageMaxScale: 3
---
apiVersion: autoscaling.internal.knative.dev/v1alpha1
kind: PodAutoscaler
metadata:
  name: hello-00001
  namespace: default
  labels:
    serving.knative.dev/revision: hello-00001
spec:
  protocolType: http1
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: hello-00001-deployment }
