# A small stand-in for KubeVirt's bundle. Point --bundle-dir at a folder that has the real one.
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: fedora-server-small
  labels:
    os.template.kubevirt.io/fedora: "true"
    flavor.template.kubevirt.io/small: "true"
    template.kubevirt.io/type: base
    template.kubevirt.io/version: v0.24.1
objects:
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata:
      name: ${NAME}
    spec:
      dataVolumeTemplates:
        - metadata:
            name: ${NAME}
          spec:
            sourceRef:
              kind: DataSource
              name: ${DATA_SOURCE_NAME}
              namespace: ${DATA_SOURCE_NAMESPACE}
      template:
        spec:
          domain:
            memory:
              guest: 2Gi
parameters:
  - name: NAME
  - name: DATA_SOURCE_NAME
    value: fedora
  - name: DATA_SOURCE_NAMESPACE
    value: kubevirt-os-images
---
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: fedora-server-large
  labels:
    os.template.kubevirt.io/fedora: "true"
    flavor.template.kubevirt.io/large: "true"
    template.kubevirt.io/type: base
    template.kubevirt.io/version: v0.24.1
objects:
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata:
      name: ${NAME}
    spec:
      dataVolumeTemplates:
        - metadata:
            name: ${NAME}
          spec:
            sourceRef:
              kind: DataSource
              name: ${DATA_SOURCE_NAME}
              namespace: ${DATA_SOURCE_NAMESPACE}
      template:
        spec:
          domain:
            memory:
              guest: 8Gi
parameters:
  - name: NAME
  - name: DATA_SOURCE_NAME
    value: fedora
  - name: DATA_SOURCE_NAMESPACE
    value: kubevirt-os-images
---
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: debian-server-small
  labels:
    os.template.kubevirt.io/debian: "true"
    flavor.template.kubevirt.io/small: "true"
    template.kubevirt.io/type: base
    template.kubevirt.io/version: v0.24.1
objects:
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata:
      name: ${NAME}
    spec:
      dataVolumeTemplates:
        - metadata:
            name: ${NAME}
          spec:
            sourceRef:
              kind: DataSource
              name: ${SRC_PVC_NAME}
              namespace: ${SRC_PVC_NAMESPACE}
      template:
        spec:
          domain:
            memory:
              guest: 2Gi
parameters:
  - name: NAME
  - name: SRC_PVC_NAME
    value: debian
  - name: SRC_PVC_NAMESPACE
    value: kubevirt-os-images
