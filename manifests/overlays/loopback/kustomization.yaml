# A pod beside each API server, which calls it on 127.0.0.1.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  # The base with its Deployment stopped.
  - ../systemd
patchesStrategicMerge:
  - namespace.yaml
  - daemonset.yaml
