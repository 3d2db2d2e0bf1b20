apiVersion: v1
kind: Service
metadata: {{- include "startgate.metadata" . | nindent 2 }}
spec:
  selector: {{- include "startgate.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
