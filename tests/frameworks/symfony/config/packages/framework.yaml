framework:
    secret: test
    router: { utf8: true }
    serializer: { enable_attributes: true }
    validation: { enable_attributes: true }

when@test:
    framework: { test: true }
