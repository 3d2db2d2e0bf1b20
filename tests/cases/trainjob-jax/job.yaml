# Written to mimic the JobSet that Kubeflow Trainer v2.2 generates for a two-node TrainJob
# on its jax-distributed runtime. Trainer itself did not run.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: gemma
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
              image: registry.example.com/ml/gemma:0.2
              command:
              - python
              - train.py
              env:
              - name: JAX_NUM_PROCESSES
                value: '2'
              - name: JAX_PROCESS_ID
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
              - name: JAX_COORDINATOR_ADDRESS
                value: gemma-node-0-0.gemma:29500
              ports:
              - containerPort: 29500
