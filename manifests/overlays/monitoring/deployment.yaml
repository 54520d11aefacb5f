- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --metrics-addr=:8080
- op: add
  path: /spec/template/spec/containers/0/ports/-
  value: { name: metrics, containerPort: 8080 }
