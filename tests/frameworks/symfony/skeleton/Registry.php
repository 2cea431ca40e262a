<?php

declare(strict_types=1);

namespace Doctrine\Bundle\DoctrineBundle;

use Doctrine\Common\EventManager;
use Doctrine\DBAL\Connection;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\ORMSetup;
use Doctrine\ORM\Proxy\ProxyFactory;
use Doctrine\Persistence\Proxy;
use Symfony\Bridge\Doctrine\ManagerRegistry;
use Symfony\Component\DependencyInjection\Container;

class Registry extends ManagerRegistry
{
    public function __construct(Container $container)
    {
        $this->container = $container;
        parent::__construct('ORM', [], ['default' => EntityManagerInterface::class], '', 'default', Proxy::class);
    }

    public static function createManager(Connection $connection, EventManager $events, string $root): EntityManager
    {
        $config = ORMSetup::createAttributeMetadataConfiguration(["$root/src/Entity"], true);
        method_exists($config, 'enableNativeLazyObjects')
            ? $config->enableNativeLazyObjects(true)
            : $config->setAutoGenerateProxyClasses(ProxyFactory::AUTOGENERATE_EVAL);
        return new EntityManager($connection, $config, $events);
    }
}
