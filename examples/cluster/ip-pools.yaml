# Contains the range that requests/ip-pool.json asks for.
apiVersion: network.kubesphere.io/v1alpha1
kind: IPPool
metadata:
  name: default
spec:
  type: calico
  cidr: 10.233.64.0/18
