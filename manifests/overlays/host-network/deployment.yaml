# To choose another port, change all three. The control plane must be allowed to reach it on every node.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --secure-port=18444
- op: replace
  path: /spec/template/spec/containers/0/ports
  value:
    - name: https
      containerPort: 18444
      hostPort: 18444
- op: add
  path: /spec/template/spec/hostNetwork
  value: true
# A node has room for one pod, so a surge would need a third node. One replica serves while the other is replaced.
- op: replace
  path: /spec/strategy/rollingUpdate
  value: { maxSurge: 0, maxUnavailable: 1 }
