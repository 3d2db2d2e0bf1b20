# The defaults that Volcano's admission webhook fills in (queue, scheduler, minAvailable, helper plugins) are spelled out.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: ring
spec:
  schedulerName: volcano
  queue: default
  minAvailable: 3
  maxRetry: 3
  plugins:
    mpi:
    - --master=launcher
    - --worker=worker
    - --port=22
    ssh: []
    svc: []
  tasks:
  - name: launcher
    replicas: 1
    minAvailable: 1
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: launcher
          image: registry.example.com/ml/horovod-bert:2.1
          command:
          - sh
          - -c
          - mpirun --allow-run-as-root --host ${MPI_HOST} -np 2 python train.py
  - name: worker
    replicas: 2
    minAvailable: 2
    template:
      spec:
        restartPolicy: OnFailure
        containers:
        - name: worker
          image: registry.example.com/ml/horovod-bert:2.1
          command:
          - /usr/sbin/sshd
          - -D
