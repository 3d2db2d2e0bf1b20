# Kubeflow Trainer v2, on its stock torch runtime.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: qwen
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    numNodes: 2
    image: startgate-torchrun-cpu:0.1.0
    command: [torchrun, train.py]
