# The launcher reaches its workers over SSH.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: allreduce
spec:
  slotsPerWorker: 1
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: launcher
            image: registry.example.com/ml/horovod-bert:2.1
            command:
            - mpirun
            - --allow-run-as-root
            - -np
            - '2'
            - python
            - train.py
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: worker
            image: registry.example.com/ml/horovod-bert:2.1
