# Adds the metrics port, a ServiceMonitor and a PrometheusRule to the Service mode.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  # Or ../service-1.20, or ../old-runtime.
  - ../../base
resources:
  - monitoring.yaml
patchesJson6902:
  - target: { group: apps, version: v1, kind: Deployment, name: ks-admission, namespace: ks-admission }
    path: deployment.yaml
