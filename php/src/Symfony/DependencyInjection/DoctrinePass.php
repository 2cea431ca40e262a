<?php

declare(strict_types=1);

namespace Uniflake\Symfony\DependencyInjection;

use Doctrine\ORM\Id\AbstractIdGenerator;
use Symfony\Component\DependencyInjection\Argument\ServiceClosureArgument;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Reference;
use Uniflake\Doctrine\AutomaticKeys;
use Uniflake\Doctrine\SchemaFilter;
use Uniflake\Doctrine\SnowflakeGenerator;
use Uniflake\Doctrine\SnowflakeType;

/**
 * Gives DoctrineBundle the type, the generator and what the schema tools need, and takes its default connection.
 *
 * @internal
 */
final class DoctrinePass implements CompilerPassInterface
{
    private const TYPES = 'doctrine.dbal.connection_factory.types';
    private const CONNECTION = 'database_connection';

    public function process(ContainerBuilder $container): void
    {
        if (!$container->hasParameter(self::TYPES)) {
            return;
        }
        $ours = [SnowflakeType::NAME => ['class' => SnowflakeType::class]];
        $container->setParameter(self::TYPES, (array) $container->getParameter(self::TYPES) + $ours);
        if (class_exists(AbstractIdGenerator::class)) {
            $container->register(SnowflakeGenerator::class, SnowflakeGenerator::class)->addTag('doctrine.id_generator');
            $container->register(AutomaticKeys::class, AutomaticKeys::class)
                ->addTag('doctrine.event_listener', ['event' => 'postGenerateSchema']);
        }
        $filter = $container->register(SchemaFilter::class, SchemaFilter::class);
        // Any connection may lead to the store's database, so each gets the filter.
        foreach (array_keys($container->getParameter('doctrine.connections')) as $name) {
            $filter->addTag('doctrine.dbal.schema_filter', ['connection' => $name]);
        }
        if ($container->has(self::CONNECTION)) {
            $configured = $container->findDefinition(self::CONNECTION)->getArgument(0);
            $container->register('uniflake.configured_connection', \ArrayObject::class)->addArgument($configured);
            $container->getDefinition(Startup::class)
                ->setArgument(3, self::spareConnection($container))
                ->setArgument(4, new ServiceClosureArgument(new Reference('uniflake.configured_connection')));
        }
    }

    /**
     * The default connection as it is configured, which no request can switch to a tenant's. It is
     * never opened, and is only made for an ID, so that a build needs none of its variables.
     */
    private static function spareConnection(ContainerBuilder $container): ServiceClosureArgument
    {
        $spare = clone $container->findDefinition(self::CONNECTION);
        $spare->setArguments([$spare->getArgument(0)])->setMethodCalls([])->clearTags()->setPublic(false);
        $container->setDefinition('uniflake.connection', $spare);
        return new ServiceClosureArgument(new Reference('uniflake.connection'));
    }
}
