# Lets a namespace's pods lease nodes from the cluster:
#
#     kubectl apply -n NAMESPACE -f setup.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: uniflake
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: uniflake
rules:
  # Kubernetes cannot limit these two verbs by name. The first pod creates the store's objects.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, create]
  # The names keep the pods from changing other programs' leases, such as a leader election's.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, update]
    resourceNames: [uniflake-marker,
      uniflake-0, uniflake-1, uniflake-2, uniflake-3, uniflake-4, uniflake-5, uniflake-6, uniflake-7,
      uniflake-8, uniflake-9, uniflake-10, uniflake-11, uniflake-12, uniflake-13, uniflake-14, uniflake-15]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: uniflake
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: uniflake }
subjects:
  # Pods that already have a service account keep it: add it here.
  - { kind: ServiceAccount, name: uniflake }
