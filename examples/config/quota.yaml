# A ResourceQuota or LimitRange needs no setting: by default the waiter copies the training container's
# amounts, which costs the pod nothing. Use this only where a policy demands small init containers.
# Requests equal limits so that Guaranteed pods stay so. Keep both above every LimitRange's minimum.
apiVersion: v1
kind: ConfigMap
metadata:
  name: startgate
  namespace: startgate-system
data:
  config.yaml: |
    resources:
      requests: {cpu: 250m, memory: 64Mi}
      limits: {cpu: 250m, memory: 64Mi}
