# All six combinations of depth and optimizer, two at a time.
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: grid
  namespace: kubeflow
spec:
  algorithm: { algorithmName: grid }
  objective: { type: maximize, objectiveMetricName: accuracy, additionalMetricNames: [loss] }
  parallelTrialCount: 2
  parameters:
    - { name: layers, parameterType: int, feasibleSpace: { min: "2", max: "4" } }
    - { name: optimizer, parameterType: categorical, feasibleSpace: { list: [sgd, adam] } }
  trialTemplate:
    primaryContainerName: train
    trialParameters:
      - { name: layers, reference: layers }
      - { name: optimizer, reference: optimizer }
    trialSpec:
      apiVersion: batch/v1
      kind: Job
      spec:
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: train
                image: registry.example.com/digits:1.0
                command: [python, train.py]
                args: ["--layers=${trialParameters.layers}", "--optimizer=${trialParameters.optimizer}"]
