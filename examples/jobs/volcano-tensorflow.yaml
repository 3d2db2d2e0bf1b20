# The defaults that Volcano's admission webhook fills in (queue, scheduler, minAvailable, helper plugins) are spelled out.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: wide-deep
spec:
  schedulerName: volcano
  queue: default
  minAvailable: 3
  maxRetry: 3
  plugins:
    tensorflow:
    - --port=2222
    svc: []
  tasks:
  - name: ps
    replicas: 1
    minAvailable: 1
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: tensorflow
          image: tensorflow/tensorflow:2.17.0
          command:
          - python
          - train.py
  - name: worker
    replicas: 2
    minAvailable: 2
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: tensorflow
          image: tensorflow/tensorflow:2.17.0
          command:
          - python
          - train.py
