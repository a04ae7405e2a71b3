---
apiVersion: v1
kind: Namespace
metadata:
  name: olmv1-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/enforce-version: latest
    pod-security.kubernetes.io/warn: restricted
