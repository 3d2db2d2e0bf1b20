# Passes only if the webhook patches this pod, the namespace can pull the image, and the waiter finds a name.
# In audit mode there is no waiter, and the annotation is enough.
apiVersion: v1
kind: Pod
metadata:
  name: startgate-test
  namespace: {{ .Values.test.namespace | quote }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    startgate/master: kubernetes.default
    startgate/timeout: 30s
    startgate/on-timeout: fail
spec:
  restartPolicy: Never
  {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
  {{- with get $.Values $key }}{{ dict $key . | toYaml | nindent 2 }}{{ end }}
  {{- end }}
  containers:
    - name: worker
      image: {{ include "startgate.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [sh, -c, 'test -n "$WAITED_FOR$WOULD_WAIT_FOR" || { echo "startgate added no waiter"; exit 1; }']
      env:
        - name: WAITED_FOR
          valueFrom:
            fieldRef: {fieldPath: "metadata.annotations['startgate/waits-for']"}
        - name: WOULD_WAIT_FOR
          valueFrom:
            fieldRef: {fieldPath: "metadata.annotations['startgate/would-wait-for']"}
      resources:
        limits: {cpu: 100m, memory: 64Mi}
      securityContext: {{- include "startgate.securityContext" . | nindent 8 }}
