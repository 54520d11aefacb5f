apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
# The highest that is not reserved. Some providers keep the system classes to kube-system.
value: 1000000000
description: Writes to users and KubeFed objects fail while no ks-admission pod runs.
