# What the operator expects to find when it starts.
apiVersion: v1
kind: Namespace
metadata:
  name: kubevirt
---
apiVersion: config.openshift.io/v1
kind: Infrastructure
metadata:
  name: cluster
spec: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ssp-operator
  namespace: kubevirt
spec:
  replicas: 0
  selector:
    matchLabels: { name: ssp-operator }
  template:
    metadata:
      labels: { name: ssp-operator }
    spec:
      containers: [{ name: manager, image: ssp-operator:devel }]
