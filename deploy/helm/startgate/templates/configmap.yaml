apiVersion: v1
kind: ConfigMap
metadata: {{- include "startgate.metadata" . | nindent 2 }}
{{- if or .Values.config .Values.initContainerTemplate }}
data:
  config.yaml: {{ toYaml .Values.config | quote }}
  {{- with .Values.initContainerTemplate }}
  initContainer.yaml: {{ quote . }}
  {{- end }}
{{- end }}
