apiVersion: ssp.kubevirt.io/v1beta1
kind: SSP
metadata:
  name: ssp
  namespace: kubevirt
spec:
  commonTemplates:
    namespace: kubevirt
