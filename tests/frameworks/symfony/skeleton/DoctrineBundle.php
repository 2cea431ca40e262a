<?php

declare(strict_types=1);

namespace Doctrine\Bundle\DoctrineBundle;

use Symfony\Bridge\Doctrine\DependencyInjection\CompilerPass\RegisterEventListenersAndSubscribersPass;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Extension\ExtensionInterface;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\HttpKernel\Bundle\Bundle;

/** Debian has no DoctrineBundle. This folder wires the real ORM under the names and in the shape that the bundle uses. */
class DoctrineBundle extends Bundle implements CompilerPassInterface
{
    public function getContainerExtension(): ExtensionInterface
    {
        return new DoctrineExtension();
    }

    public function build(ContainerBuilder $container): void
    {
        $managers = 'doctrine.dbal.%s_connection.event_manager';
        $listeners = new RegisterEventListenersAndSubscribersPass('doctrine.connections', $managers, 'doctrine');
        $container->addCompilerPass($listeners)->addCompilerPass($this);
    }

    /** A filter whose tag names no connection is for the default one. */
    public function process(ContainerBuilder $container): void
    {
        $filters = [];
        foreach ($container->findTaggedServiceIds('doctrine.dbal.schema_filter') as $id => $tags) {
            foreach ($tags as $tag) {
                $filters[$tag['connection'] ?? 'default'][] = new Reference($id);
            }
        }
        foreach ($filters as $name => [$filter]) {
            $container->getDefinition("doctrine.dbal.{$name}_connection.configuration")
                ->addMethodCall('setSchemaAssetsFilter', [$filter]);
        }
    }
}
