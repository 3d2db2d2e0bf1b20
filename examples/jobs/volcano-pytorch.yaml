# The defaults that Volcano's admission webhook fills in (queue, scheduler, minAvailable, helper plugins) are spelled out.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: yolo
spec:
  schedulerName: volcano
  queue: default
  minAvailable: 3
  maxRetry: 3
  plugins:
    pytorch:
    - --master=master
    - --worker=worker
    - --port=23456
    svc: []
  tasks:
  - name: master
    replicas: 1
    minAvailable: 1
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: pytorch
          image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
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
        - name: pytorch
          image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
          command:
          - python
          - train.py
