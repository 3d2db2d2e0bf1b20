# One leader and two workers.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: mixtral
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 3
    workerTemplate:
      spec:
        containers:
        - name: trainer
          image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
          command:
          - torchrun
          - --nnodes=$(LWS_GROUP_SIZE)
          - --node_rank=$(LWS_WORKER_INDEX)
          - --master_addr=$(LWS_LEADER_ADDRESS)
          - --master_port=29500
          - train.py
