# What it takes to keep a CA, register and take over.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ks-admission
  namespace: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ks-admission
  namespace: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
rules:
  # Objects are created by server-side apply, which lets resourceNames limit create too.
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [ks-admission-ca]
    verbs: [get, list, watch, create, patch, update]
  # The probe. It is always a dry run.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [ks-admission-probe]
    verbs: [create, patch]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [ks-admission]
    verbs: [get]
  # One for each replica, so their names are not known here.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ks-admission
  namespace: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ks-admission
subjects:
  - kind: ServiceAccount
    name: ks-admission
    namespace: ks-admission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [ks-admission]
    verbs: [get, create, patch, update, delete]
  # The originals, to mute them.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames:
      - users.iam.kubesphere.io
      - validations.core.kubefed.io
      - network.kubesphere.io
      - storageclass-accessor.storage.kubesphere.io
      - resourcesquotas.quota.kubesphere.io
    verbs: [get, update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [mutation.core.kubefed.io]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ks-admission
subjects:
  - kind: ServiceAccount
    name: ks-admission
    namespace: ks-admission
