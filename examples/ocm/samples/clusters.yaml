# Two clusters, each with its namespace, and a placement that has chosen both.
apiVersion: v1
kind: Namespace
metadata:
  name: east
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: east
---
apiVersion: v1
kind: Namespace
metadata:
  name: west
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: west
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: everywhere
  namespace: default
spec: {}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata:
  name: everywhere-1
  namespace: default
  labels:
    cluster.open-cluster-management.io/placement: everywhere
status:
  decisions:
    - { clusterName: east, reason: "" }
    - { clusterName: west, reason: "" }
