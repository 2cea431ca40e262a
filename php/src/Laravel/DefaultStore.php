<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Console\Events\CommandFinished;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Database\Events\SchemaDumped;
use Illuminate\Support\ConfigurationUrlParser;
use Uniflake\Internal\Children;
use Uniflake\Internal\Database;
use Uniflake\Internal\Defaults;

/**
 * Makes the application's default database the store, where no setting names a node or another store.
 *
 * @internal
 */
final class DefaultStore
{
    private const MIGRATIONS = ['migrate', 'migrate:fresh', 'migrate:refresh'];

    public static function register(Application $app): void
    {
        // A provider may draw an ID as it registers, and another may change the database until all boot.
        self::readConnection($app);
        $app->booting(self::readConnection(...));

        $events = $app->make('events');
        $events->listen(CommandFinished::class, static function (CommandFinished $event): void {
            $hasMigrated = in_array($event->command, self::MIGRATIONS, true) && $event->exitCode === 0;
            if ($hasMigrated && !$event->input->hasParameterOption('--pretend')) {
                Defaults::prepareStore();
            }
        });
        $events->listen(SchemaDumped::class, static fn (SchemaDumped $event) => self::removeOurTables($event->path));
    }

    /** Reads the connection's settings now, since a request may switch to a tenant's later. */
    private static function readConnection(Application $app): void
    {
        $config = $app->make('config');
        $connection = $config->get('database.connections.' . $config->get('database.default'), []);
        $isTesting = Database::isTestRun($app->runningUnitTests());
        Defaults::$database = static fn (): string => $isTesting ? Database::TESTING : self::describe($connection);
        // `artisan test` starts PHPUnit, whose unit tests do not boot the application.
        $startsTests = $app->runningInConsole() && ($_SERVER['argv'][1] ?? null) === 'test';
        $hasDatabase = !$isTesting && !$startsTests && !Database::isSqlite($connection);
        Children::followFramework($startsTests ? [] : $config->get('uniflake', []), $hasDatabase);
    }

    /** @param array<string, mixed> $connection */
    private static function describe(#[\SensitiveParameter] array $connection): string
    {
        $given = (new ConfigurationUrlParser())->parseConfiguration($connection);
        $given = ($given['write'][0] ?? $given['write'] ?? []) + $given;
        $schemas = $given['search_path'] ?? $given['schema'] ?? [];
        $schemas = is_array($schemas) ? $schemas : preg_split('/[\s,"\']+/', $schemas, flags: PREG_SPLIT_NO_EMPTY);
        return Database::describe([
            'host' => empty($given['unix_socket']) ? implode(',', (array) ($given['host'] ?? [])) : '',
            'port' => $given['connect_via_port'] ?? $given['port'] ?? null,
            'user' => $given['username'] ?? null,
            'dbname' => $given['connect_via_database'] ?? $given['database'] ?? null,
            'search_path' => implode(',', array_map(static fn (string $name) => "\"$name\"", $schemas)),
            'driverOptions' => $given['options'] ?? [],
        ] + $given);
    }

    /** Loading a dump that creates our tables would fail if a running machine had just created them again. */
    private static function removeOurTables(string $path): void
    {
        $statement = '/^(CREATE|ALTER|DROP) TABLE [^;(\n]*\b(' . Database::TABLES . ')\b[^;]*;\R/m';
        file_put_contents($path, preg_replace($statement, '', file_get_contents($path)));
    }
}
