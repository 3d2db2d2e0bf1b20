# Kubeflow's stock init-pytorch is replaced with no setting at all. If you gave its operator an
# initContainer.yaml, remove it there and paste it here: it then serves every kind of job.
# Delete that key later to get the built-in waiter, with its fast probe and its fit to each pod.
apiVersion: v1
kind: ConfigMap
metadata:
  name: startgate
  namespace: startgate-system
data:
  config.yaml: |
    image: registry.example.com/mirror/alpine:3.22 # {{.InitContainerImage}}
    timeout: 200s # {{.MaxTries}} is one for every 2 s
  initContainer.yaml: |
    - name: init-pytorch
      image: {{.InitContainerImage}}
      imagePullPolicy: IfNotPresent
      resources:
        requests: {cpu: 50m, memory: 20Mi}
        limits: {cpu: 100m, memory: 20Mi}
      command:
        - sh
        - -c
        - for try in $(seq {{.MaxTries}}); do getent hosts {{.MasterAddr}} && exit; sleep 2; done; exit 1
