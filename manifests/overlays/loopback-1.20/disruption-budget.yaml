- op: replace
  path: /apiVersion
  value: policy/v1beta1
