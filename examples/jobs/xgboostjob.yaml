# One master and two workers.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: churn
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: xgboost
            image: registry.example.com/ml/churn:1.4
            command:
            - python
            - train.py
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: xgboost
            image: registry.example.com/ml/churn:1.4
            command:
            - python
            - train.py
