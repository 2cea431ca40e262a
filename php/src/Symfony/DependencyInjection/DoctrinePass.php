<?php

declare(strict_types=1);

namespace Uniflake\Symfony\DependencyInjection;

use Doctrine\ORM\Id\AbstractIdGenerator;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Uniflake\Doctrine\SnowflakeGenerator;
use Uniflake\Doctrine\SnowflakeType;

/**
 * Gives DoctrineBundle the type and the generator, by the means that Symfony uses for its UUIDs.
 *
 * @internal
 */
final class DoctrinePass implements CompilerPassInterface
{
    private const TYPES = 'doctrine.dbal.connection_factory.types';

    public function process(ContainerBuilder $container): void
    {
        if (!$container->hasParameter(self::TYPES)) {
            return;
        }
        $ours = [SnowflakeType::NAME => ['class' => SnowflakeType::class]];
        $container->setParameter(self::TYPES, (array) $container->getParameter(self::TYPES) + $ours);
        if (class_exists(AbstractIdGenerator::class)) {
            $container->register(SnowflakeGenerator::class, SnowflakeGenerator::class)->addTag('doctrine.id_generator');
        }
    }
}
