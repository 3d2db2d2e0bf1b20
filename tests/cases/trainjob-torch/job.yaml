# Written to mimic the JobSet that Kubeflow Trainer v2.2 generates for a two-node TrainJob
# on its torch-distributed runtime. Trainer itself did not run.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: qwen
  namespace: ml-team
spec:
  replicatedJobs:
  - name: node
    replicas: 1
    template:
      metadata:
        labels:
          trainer.kubeflow.org/trainjob-ancestor-step: trainer
      spec:
        completions: 2
        parallelism: 2
        template:
          spec:
            containers:
            - name: node
              image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
              command:
              - torchrun
              - train.py
              env:
              - name: PET_NNODES
                value: '2'
              - name: PET_NPROC_PER_NODE
                value: '1'
              - name: PET_NODE_RANK
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
              - name: PET_MASTER_ADDR
                value: qwen-node-0-0.qwen
              - name: PET_MASTER_PORT
                value: '29500'
              ports:
              - containerPort: 29500
