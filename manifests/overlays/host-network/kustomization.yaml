# The Service mode on the nodes' own addresses, for a control plane outside the pod network.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  - ../../base
patchesStrategicMerge:
  - namespace.yaml
patchesJson6902:
  - target: { group: apps, version: v1, kind: Deployment, name: ks-admission, namespace: ks-admission }
    path: deployment.yaml
