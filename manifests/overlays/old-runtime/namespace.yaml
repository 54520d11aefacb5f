# The restricted level demands a seccomp profile.
apiVersion: v1
kind: Namespace
metadata:
  name: ks-admission
  labels:
    pod-security.kubernetes.io/enforce: baseline
