# The loopback mode for Kubernetes 1.20, which has no policy/v1.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  - ../loopback
patchesJson6902:
  - target:
      { group: policy, version: v1, kind: PodDisruptionBudget, name: ks-admission, namespace: ks-admission }
    path: disruption-budget.yaml
