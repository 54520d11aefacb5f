# Runs no pod here: overlays/loopback completes it. kubectl apply deletes nothing, so every form has to
# name both workloads in order to stop the one that it does not use.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ks-admission
  namespace: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
    app.kubernetes.io/component: loopback
spec:
  # An API server has only the pod on its own node, so replacing that pod is the operator's decision.
  updateStrategy:
    type: OnDelete
  selector:
    matchLabels:
      app.kubernetes.io/name: ks-admission
      app.kubernetes.io/component: loopback
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ks-admission
        app.kubernetes.io/component: loopback
    spec:
      serviceAccountName: ks-admission
      # The shutdown delay, then 30 s for the longest call that the API server waits for.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        ks-admission/no-such-node: 'true'
      containers:
        - name: ks-admission
          image: ks-admission
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
