# An application whose pods each lease a node. Its namespace has been set up with setup.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 3
  selector:
    matchLabels: { app: app }
  template:
    metadata:
      labels: { app: app }
    spec:
      serviceAccountName: uniflake
      containers:
        - name: app
          image: registry.example/app
          securityContext: { readOnlyRootFilesystem: true }
          env:
            - { name: UNIFLAKE_STORE, value: "kubernetes://" }
            - { name: UNIFLAKE_POOL, value: "0-999" }
