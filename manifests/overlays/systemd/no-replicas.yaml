apiVersion: apps/v1
kind: Deployment
metadata:
  name: ks-admission
  namespace: ks-admission
spec:
  replicas: 0
