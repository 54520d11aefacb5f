# What the webhooks need to reach their verdicts, by family.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ks-admission-webhooks
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
rules:
  # users
  - apiGroups: [iam.kubesphere.io]
    resources: [users]
    verbs: [list, watch]
  # kubefed: to find out which version's rules apply
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [kubefed-admission-webhook]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [kubefedconfigs.core.kubefed.io]
    verbs: [get]
  # ippools
  - apiGroups: [network.kubesphere.io]
    resources: [ippools]
    verbs: [list]
  # storage
  - apiGroups: [storage.kubesphere.io]
    resources: [accessors]
    verbs: [list]
  # storage and quota
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list, watch]
  # quota
  - apiGroups: ['']
    resources: [resourcequotas]
    verbs: [list, watch]
  - apiGroups: [quota.kubesphere.io]
    resources: [resourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [quota.kubesphere.io]
    resources: [resourcequotas/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ks-admission-webhooks
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ks-admission-webhooks
subjects:
  - kind: ServiceAccount
    name: ks-admission
    namespace: ks-admission
