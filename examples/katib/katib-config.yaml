# Given to --katib-config. Only `init` is read from the file.
apiVersion: config.kubeflow.org/v1beta1
kind: KatibConfig
init:
  certGenerator:
    enable: true
  controller:
    trialResources:
      - Job.v1.batch
      # Each of these is watched from when the cluster serves it.
      - PyTorchJob.v1.kubeflow.org
      - TFJob.v1.kubeflow.org
      - MPIJob.v1.kubeflow.org
      - MXJob.v1.kubeflow.org
      - XGBoostJob.v1.kubeflow.org
