<?php

declare(strict_types=1);

namespace Doctrine\Bundle\DoctrineBundle;

use Doctrine\DBAL\Configuration;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Tools\Console\Command;
use Doctrine\ORM\Tools\Console\EntityManagerProvider\SingleManagerProvider;
use Symfony\Bridge\Doctrine\ArgumentResolver\EntityValueResolver;
use Symfony\Bridge\Doctrine\ContainerAwareEventManager;
use Symfony\Bridge\Doctrine\Form\Type\EntityType;
use Symfony\Component\DependencyInjection\ChildDefinition;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Extension\Extension;
use Symfony\Component\DependencyInjection\Reference;

class DoctrineExtension extends Extension
{
    private const CONNECTION = 'doctrine.dbal.default_connection';
    private const COMMANDS = [
        'create' => Command\SchemaTool\CreateCommand::class,
        'drop' => Command\SchemaTool\DropCommand::class,
        'update' => Command\SchemaTool\UpdateCommand::class,
        'validate' => Command\ValidateSchemaCommand::class,
    ];

    public function load(array $configs, ContainerBuilder $container): void
    {
        $factory = new Reference('doctrine.dbal.connection_factory');
        $container->setParameter("$factory.types", []);
        $container->setParameter('doctrine.connections', ['default' => self::CONNECTION]);
        $container->register((string) $factory, ConnectionFactory::class)->addArgument("%$factory.types%");
        $container->register('doctrine.dbal.connection', Connection::class)
            ->setAbstract(true)
            ->setFactory([$factory, 'createConnection']);
        $configuration = new Reference(self::CONNECTION . '.configuration');
        $container->register((string) $configuration, Configuration::class);
        $container->setDefinition(self::CONNECTION, new ChildDefinition('doctrine.dbal.connection'))
            ->setArguments([self::parameters($configs[0]['dbal']), $configuration, []])
            ->setPublic(true);
        $container->setAlias('database_connection', self::CONNECTION)->setPublic(true);

        $events = new Reference(self::CONNECTION . '.event_manager');
        $container->register((string) $events, ContainerAwareEventManager::class)
            ->addArgument(new Reference('service_container'));
        $container->register(EntityManagerInterface::class)
            ->setFactory([Registry::class, 'createManager'])
            ->setArguments([new Reference(self::CONNECTION), $events, '%kernel.project_dir%'])
            ->setPublic(true);
        $container->register('doctrine', Registry::class)
            ->addArgument(new Reference('service_container'))
            ->setPublic(true);
        $container->register(EntityType::class)->addArgument(new Reference('doctrine'))->addTag('form.type');
        $container->register(EntityValueResolver::class)
            ->addArgument(new Reference('doctrine'))
            ->addTag('controller.argument_value_resolver', ['priority' => 110]);
        $manager = new Definition(SingleManagerProvider::class, [new Reference(EntityManagerInterface::class)]);
        foreach (self::COMMANDS as $name => $class) {
            $container->register($class)
                ->addArgument($manager)
                ->addTag('console.command', ['command' => "doctrine:schema:$name"]);
        }
    }

    /** With replicas, all but the driver moves under `primary`. */
    private static function parameters(array $given): array
    {
        $defaults = ['host' => 'localhost', 'port' => null, 'user' => 'root', 'password' => null];
        $driver = ['driver' => $given['driver'] ?? 'pdo_mysql'];
        $own = array_diff_key($given, ['driver' => 0, 'replicas' => 0]) + $defaults;
        return $driver + (empty($given['replicas']) ? $own : [
            'wrapperClass' => PrimaryReadReplicaConnection::class,
            'primary' => $own,
            'replica' => array_map(static fn (array $replica): array => $replica + $defaults, $given['replicas']),
        ]);
    }
}
