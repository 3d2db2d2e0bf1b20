# One replicated job; its first pod is the master.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: gpt
spec:
  replicatedJobs:
  - name: workers
    replicas: 1
    template:
      spec:
        completions: 2
        parallelism: 2
        template:
          spec:
            containers:
            - name: trainer
              image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
              command:
              - sh
              - -c
              - torchrun --nnodes=2 --node_rank=$RANK --master_addr=$MASTER_ADDR --master_port=$MASTER_PORT train.py
              env:
              - name: MASTER_ADDR
                value: gpt-workers-0-0.gpt
              - name: MASTER_PORT
                value: '29500'
              - name: RANK
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
