# Twelve random tries, three at a time, or fewer if one gets the loss down to 0.001.
apiVersion: kubeflow.org/v1beta1
kind: Experiment
metadata:
  name: random
  namespace: kubeflow
spec:
  algorithm: { algorithmName: random }
  objective: { type: minimize, objectiveMetricName: loss, goal: 0.001 }
  maxTrialCount: 12
  maxFailedTrialCount: 3
  parameters:
    - { name: lr, parameterType: double, feasibleSpace: { min: "0.01", max: "0.05" } }
    - { name: momentum, parameterType: double, feasibleSpace: { min: "0.5", max: "0.9" } }
  trialTemplate:
    primaryContainerName: train
    trialParameters:
      - { name: rate, reference: lr }
      - { name: inertia, reference: momentum }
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
                args: ["--lr=${trialParameters.rate}", "--momentum=${trialParameters.inertia}"]
