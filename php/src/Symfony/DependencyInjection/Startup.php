<?php

declare(strict_types=1);

namespace Uniflake\Symfony\DependencyInjection;

use Doctrine\DBAL\Connection;
use Psr\Log\LoggerInterface;
use Symfony\Component\Console\Event\ConsoleTerminateEvent;
use Uniflake\Internal\Children;
use Uniflake\Internal\Database;
use Uniflake\Internal\Defaults;
use Uniflake\Uniflake;

/**
 * Carries the settings, the logger and the database from the container to the default generator.
 *
 * @internal
 */
final class Startup
{
    private const MIGRATIONS = ['doctrine:migrations:migrate', 'doctrine:schema:create', 'doctrine:schema:update'];

    /**
     * @param array<string, mixed> $settings
     * @param (\Closure(): Connection)|null $connection
     * @param (\Closure(): \ArrayObject<string, mixed>)|null $configured What the connection would be made from.
     */
    public function __construct(
        #[\SensitiveParameter] private readonly array $settings,
        private readonly ?LoggerInterface $logger,
        private readonly string $environment,
        private readonly ?\Closure $connection = null,
        private readonly ?\Closure $configured = null,
    ) {
    }

    /** Nothing is loaded yet: the console must run before uniflake-install has, and with wrong settings. */
    public function run(): void
    {
        Defaults::defer($this->settings);
        $isTesting = Database::isTestRun($this->environment === 'test');
        Defaults::$database = match (true) {
            $isTesting => static fn (): string => Database::TESTING,
            $this->connection === null => null,
            default => fn (): string => Database::describe(($this->connection)()->getParams()),
        };
        Children::followFramework($this->settings, !$isTesting && $this->hasDatabase());
        Uniflake::setLogger($this->logger);
    }

    private function hasDatabase(): bool
    {
        try {
            return $this->configured !== null && !Database::isSqlite((array) ($this->configured)());
        } catch (\Exception) {
            // A build has none of the database's variables, and must still boot.
            return true;
        }
    }

    /** Sets the store up after a migration, which may run with more rights than the application has. */
    public function afterCommand(ConsoleTerminateEvent $event): void
    {
        $hasMigrated = in_array($event->getCommand()?->getName(), self::MIGRATIONS, true) && !$event->getExitCode();
        if ($hasMigrated && !$event->getInput()->hasParameterOption(['--dry-run', '--dump-sql'])) {
            Defaults::prepareStore();
        }
    }
}
