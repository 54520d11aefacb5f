apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ks-admission
  namespace: ks-admission
spec:
  template:
    spec:
      hostNetwork: true
      # The pod has to run wherever and whenever the API server does: no taint or eviction may remove it.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      nodeSelector: null
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - { key: node-role.kubernetes.io/control-plane, operator: Exists }
              - matchExpressions:
                  - { key: node-role.kubernetes.io/master, operator: Exists }
      containers:
        - name: ks-admission
          # To choose another port, change all four.
          args:
            - serve
            - --url=https://127.0.0.1:18443
            - --bind-address=127.0.0.1
            - --secure-port=18443
            - --daemonset=ks-admission
            - --shutdown-delay=10
          ports:
            - name: https
              containerPort: 18443
              hostPort: 18443
          # The node's own API server: the cluster IP needs kube-proxy, which this node may not run.
          env:
            - name: KUBERNETES_SERVICE_HOST
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            - name: KUBERNETES_SERVICE_PORT
              value: '6443'
          readinessProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /readyz }
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /healthz }
            timeoutSeconds: 5
            failureThreshold: 6
