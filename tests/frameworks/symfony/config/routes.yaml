controllers: { resource: ../src/Controller/, type: attribute }
