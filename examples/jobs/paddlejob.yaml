# Collective mode: worker 0 leads.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: ernie
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: paddle
            image: paddlepaddle/paddle:2.6.2
            command:
            - python
            - -m
            - paddle.distributed.launch
            - train.py
