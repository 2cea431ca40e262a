<?php

declare(strict_types=1);

namespace Uniflake\Symfony\DependencyInjection;

use Psr\Log\LoggerInterface;
use Uniflake\Internal\Defaults;
use Uniflake\Uniflake;

/**
 * Carries the settings and the logger from the container to the default generator.
 *
 * @internal
 */
final class Startup
{
    /** @param array<string, mixed> $settings */
    public function __construct(
        #[\SensitiveParameter] private readonly array $settings,
        private readonly ?LoggerInterface $logger,
    ) {
    }

    /** Nothing is loaded yet: the console must run before uniflake-install has, and with wrong settings. */
    public function run(): void
    {
        Defaults::defer($this->settings);
        Uniflake::setLogger($this->logger);
    }
}
