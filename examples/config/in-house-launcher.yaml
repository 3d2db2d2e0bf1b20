# Pods of an in-house launcher read their master's address from HEAD_NODE.
apiVersion: v1
kind: ConfigMap
metadata:
  name: startgate
  namespace: startgate-system
data:
  config.yaml: |
    rules:
      - selector:
          matchLabels: {example.com/launcher: hive}
        addressEnv: HEAD_NODE
        ownerLabels: {example.com/role: head}
