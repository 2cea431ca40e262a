<?php

declare(strict_types=1);

namespace Uniflake\Symfony;

use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\HttpKernel\Bundle\Bundle;
use Uniflake\Symfony\DependencyInjection\DoctrinePass;
use Uniflake\Symfony\DependencyInjection\Startup;

/**
 * Gives the default generator the settings under `uniflake`, and sends warnings to the application's log.
 */
final class UniflakeBundle extends Bundle
{
    public function build(ContainerBuilder $container): void
    {
        // DoctrineBundle's own pass, at priority 0, must find the generator.
        $container->addCompilerPass(new DoctrinePass(), priority: 1);
    }

    public function boot(): void
    {
        $this->container->get(Startup::class)->run();
    }
}
