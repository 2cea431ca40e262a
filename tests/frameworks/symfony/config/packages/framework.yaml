framework:
    secret: test
    router: { utf8: true }
    serializer: { enable_annotations: true }
    validation: { enable_annotations: true }

when@test:
    framework: { test: true }
