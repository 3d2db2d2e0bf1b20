# A plain Indexed Job behind a headless Service; index 0 is the master.
apiVersion: v1
kind: Service
metadata:
  name: ddp-peers
spec:
  clusterIP: None
  selector:
    batch.kubernetes.io/job-name: ddp
  ports:
  - port: 29500
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ddp
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    spec:
      subdomain: ddp-peers
      restartPolicy: Never
      containers:
      - name: trainer
        image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
        command:
        - torchrun
        args:
        - --nnodes=2
        - --nproc_per_node=1
        - --node_rank=$(JOB_COMPLETION_INDEX)
        - --master_addr=ddp-0.ddp-peers
        - --master_port=29500
        - train.py
