# Written to mimic the JobSet that Kubeflow Trainer v2.2 generates for a two-node TrainJob
# on its xgboost-distributed runtime. Trainer itself did not run.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: fraud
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
              image: registry.example.com/ml/fraud:3.0
              command:
              - python
              - train.py
              env:
              - name: DMLC_TRACKER_URI
                value: fraud-node-0-0.fraud
              - name: DMLC_TRACKER_PORT
                value: '29500'
              - name: DMLC_TASK_ID
                valueFrom:
                  fieldRef:
                    fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
              - name: DMLC_NUM_WORKER
                value: '2'
              ports:
              - containerPort: 29500
