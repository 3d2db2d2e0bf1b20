# One master and two workers.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: resnet
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: pytorch
            image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
            command:
            - torchrun
            - train.py
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: pytorch
            image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
            command:
            - torchrun
            - train.py
