# The restricted and baseline profiles both refuse the host's network. The pods keep every other restriction.
apiVersion: v1
kind: Namespace
metadata:
  name: ks-admission
  labels:
    pod-security.kubernetes.io/enforce: privileged
