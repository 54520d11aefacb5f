# The account and its rights with no pod, for servers that ../../systemd runs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  - ../../base
patchesStrategicMerge:
  - no-replicas.yaml
