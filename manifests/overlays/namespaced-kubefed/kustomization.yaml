# Adds the right to mute KubeFed installs that are scoped to a namespace. Name them in rbac.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
bases:
  # Or the overlay of your mode.
  - ../../base
resources:
  - rbac.yaml
