# torchrun in a StatefulSet; ordinal 0 hosts the rendezvous.
apiVersion: v1
kind: Service
metadata:
  name: whisper
spec:
  clusterIP: None
  selector:
    app: whisper
  ports:
  - port: 29400
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: whisper
spec:
  serviceName: whisper
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: whisper
  template:
    metadata:
      labels:
        app: whisper
    spec:
      containers:
      - name: trainer
        image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
        command:
        - torchrun
        - --nnodes
        - '2'
        - --rdzv_backend
        - c10d
        - --rdzv_id
        - whisper
        - --rdzv_endpoint
        - whisper-0.whisper:29400
        - train.py
