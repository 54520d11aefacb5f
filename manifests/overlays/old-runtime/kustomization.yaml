# The Service mode with no seccomp profile, for Kubernetes 1.18 to 1.24. Kubernetes 1.18 has no field for one,
# and Node.js cannot start under the profile of Docker before 20.10.10, or of containerd before 1.4.10 or 1.5.6.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  # For ../host-network-1.20 or ../loopback-1.20, also remove namespace.yaml below.
  - ../service-1.20
patchesStrategicMerge:
  - namespace.yaml
patchesJson6902:
  - target: { group: apps, version: v1, kind: Deployment, name: ks-admission, namespace: ks-admission }
    path: no-seccomp.yaml
  - target: { group: apps, version: v1, kind: DaemonSet, name: ks-admission, namespace: ks-admission }
    path: no-seccomp.yaml
