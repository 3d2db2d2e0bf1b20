# Every TensorFlow role.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: ranker
spec:
  tfReplicaSpecs:
    Chief:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: tensorflow/tensorflow:2.17.0
            command:
            - python
            - train.py
    PS:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: tensorflow/tensorflow:2.17.0
            command:
            - python
            - train.py
    Worker:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: tensorflow/tensorflow:2.17.0
            command:
            - python
            - train.py
    Evaluator:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
          - name: tensorflow
            image: tensorflow/tensorflow:2.17.0
            command:
            - python
            - train.py
