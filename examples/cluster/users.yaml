# Holds the address that requests/user-email.json asks for.
apiVersion: iam.kubesphere.io/v1alpha2
kind: User
metadata:
  name: existing-user
spec:
  email: robin@example.com
