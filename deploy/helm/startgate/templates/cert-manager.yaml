{{- if eq .Values.certificates.mode "cert-manager" -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "startgate.metadata" . | nindent 2 }}
spec:
  secretName: startgate-tls
  dnsNames: [startgate.{{ .Release.Namespace }}.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "name" "startgate") | toJson }}
{{- if not .Values.certificates.issuerRef }}
---
# A lasting CA, so that a renewed leaf needs no new caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "startgate.metadata" . | nindent 2 }}
spec:
  ca: {secretName: startgate-issuer}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: startgate-issuer, namespace: {{ .Release.Namespace | quote }}}
spec:
  isCA: true
  commonName: startgate CA
  secretName: startgate-issuer
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: startgate-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: startgate-self-signed, namespace: {{ .Release.Namespace | quote }}}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
