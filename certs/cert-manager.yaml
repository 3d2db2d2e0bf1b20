# What the chart renders for certificates.mode=cert-manager, for those who manage these objects themselves.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: startgate
  namespace: "startgate-system"
spec:
  secretName: startgate-tls
  dnsNames: [startgate.startgate-system.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {"name":"startgate"}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: startgate-issuer, namespace: "startgate-system"}
spec:
  isCA: true
  commonName: startgate CA
  secretName: startgate-issuer
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: startgate-self-signed}
---
# A lasting CA, so that a renewed leaf needs no new caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: startgate
  namespace: "startgate-system"
spec:
  ca: {secretName: startgate-issuer}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: startgate-self-signed, namespace: "startgate-system"}
spec:
  selfSigned: {}
