apiVersion: apps/v1
kind: Deployment
metadata:
  name: ks-admission
  namespace: ks-admission
  labels:
    app.kubernetes.io/name: ks-admission
    ks-admission/guarded: 'true'
    app.kubernetes.io/component: service
spec:
  replicas: 2
  # Time for every node's kube-proxy to learn of a new pod before an old one goes.
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: ks-admission
      app.kubernetes.io/component: service
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ks-admission
        app.kubernetes.io/component: service
    spec:
      serviceAccountName: ks-admission
      # The shutdown delay, then 30 s for the longest call that the API server waits for.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      priorityClassName: ks-admission
      nodeSelector:
        kubernetes.io/os: linux
      # A preference, so that a cluster of one node runs both replicas.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: ks-admission
                    app.kubernetes.io/component: service
      containers:
        - name: ks-admission
          image: ks-admission
          args:
            - serve
            - --shutdown-delay=10
          ports:
            - name: https
              containerPort: 8443
          readinessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /readyz }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { scheme: HTTPS, port: https, path: /healthz }
            timeoutSeconds: 5
            failureThreshold: 6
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
