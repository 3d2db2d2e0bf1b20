# A job to try startgate with. It needs no GPU, and its master takes a minute to start.
apiVersion: v1
kind: Service
metadata:
  name: trial
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: trial
---
apiVersion: batch/v1
kind: Job
metadata:
  name: trial
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  template:
    spec:
      subdomain: trial
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: download
          image: busybox:1.37
          command: [sh, -c, '[ "$JOB_COMPLETION_INDEX" != 0 ] || sleep 60']
      containers:
        - name: trainer
          image: busybox:1.37
          command: [sleep, "20"]
          env:
            - {name: MASTER_ADDR, value: trial-0.trial}
            - {name: MASTER_PORT, value: "29500"}
            - {name: WORLD_SIZE, value: "3"}
