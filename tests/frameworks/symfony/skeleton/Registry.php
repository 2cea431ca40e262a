<?php

declare(strict_types=1);

namespace Doctrine\Bundle\DoctrineBundle;

use Doctrine\ORM\EntityManagerInterface;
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
}
