- op: remove
  path: /spec/template/spec/securityContext/seccompProfile
