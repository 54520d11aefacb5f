apiVersion: v1
kind: Namespace
metadata:
  name: demo
  labels:
    kubesphere.io/workspace: demo
---
# Keeps the storage class of requests/storage-accessor.json for another namespace.
apiVersion: storage.kubesphere.io/v1alpha1
kind: Accessor
metadata:
  name: fast-for-prod
spec:
  storageClassName: fast
  namespaceSelector:
    fieldSelector:
      - fieldExpressions:
          - { field: Name, operator: In, values: [prod] }
---
# Has room for one more CPU, and requests/workspace-quota.json asks for two.
apiVersion: quota.kubesphere.io/v1alpha2
kind: ResourceQuota
metadata:
  name: demo
spec:
  selector:
    kubesphere.io/workspace: demo
  quota:
    hard: { limits.cpu: '4' }
status:
  total:
    hard: { limits.cpu: '4' }
    used: { limits.cpu: '3' }
  namespaces: []
