<?php

declare(strict_types=1);

namespace Doctrine\Bundle\DoctrineBundle;

use Doctrine\DBAL\DriverManager;
use Doctrine\DBAL\Types\Type;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\ORMSetup;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\HttpKernel\Bundle\Bundle;

/** Debian has no DoctrineBundle. This wires the real ORM under the names that the real bundle uses. */
class DoctrineBundle extends Bundle
{
    public function build(ContainerBuilder $container): void
    {
        $container->setParameter('doctrine.dbal.connection_factory.types', []);
        $container->register(EntityManagerInterface::class)
            ->setFactory([self::class, 'connect'])
            ->setArguments(['%doctrine.dbal.connection_factory.types%', '%env(DATABASE_URL)%', '%kernel.project_dir%'])
            ->setPublic(true);
        $container->register('doctrine', Registry::class)
            ->addArgument(new Reference('service_container'))
            ->setPublic(true);
    }

    public static function connect(array $types, string $url, string $root): EntityManagerInterface
    {
        foreach ($types as $name => $type) {
            Type::hasType($name) || Type::addType($name, $type['class']);
        }
        $config = ORMSetup::createAttributeMetadataConfiguration(["$root/src/Entity"], true);
        $config->setAutoGenerateProxyClasses(\Doctrine\Common\Proxy\AbstractProxyFactory::AUTOGENERATE_EVAL);
        return new EntityManager(DriverManager::getConnection(['url' => $url]), $config);
    }
}
