services:
    _defaults: { autowire: true, autoconfigure: true }
    App\Controller\: { resource: ../src/Controller/ }
    logger: { class: Symfony\Component\HttpKernel\Log\Logger, arguments: [warning, '%kernel.project_dir%/app.log'] }
    ids: { alias: Uniflake\IdGeneratorInterface, public: true }
    forms: { alias: form.factory, public: true }
    json: { alias: serializer, public: true }
