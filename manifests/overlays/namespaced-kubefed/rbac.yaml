# Such an install ends the names of both its configurations with its namespace. List a pair for each.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ks-admission-namespaced-kubefed
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames:
      - validations.core.kubefed.io-kube-federation-system
    verbs: [get, update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames:
      - mutation.core.kubefed.io-kube-federation-system
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ks-admission-namespaced-kubefed
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ks-admission-namespaced-kubefed
subjects:
  - kind: ServiceAccount
    name: ks-admission
    namespace: ks-admission
