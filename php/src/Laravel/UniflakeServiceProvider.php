<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Contracts\Validation\Factory;
use Illuminate\Pagination;
use Illuminate\Support\ServiceProvider;
use Uniflake\DailyCounter;
use Uniflake\DailyCounterInterface;
use Uniflake\IdCounter;
use Uniflake\IdCounterInterface;
use Uniflake\IdGenerator;
use Uniflake\IdGeneratorInterface;
use Uniflake\Internal\Defaults;
use Uniflake\Symfony\ConsoleCommand;
use Uniflake\Uniflake;

/**
 * Gives the default generator the settings in `config('uniflake')` and the default database, sends warnings to the
 * application's log, adds the validation rule and two commands, and keeps plain IDs out of cursors and URLs where a
 * model has public ones. Laravel discovers it.
 */
final class UniflakeServiceProvider extends ServiceProvider
{
    private const CONFIG = __DIR__ . '/../../config/uniflake.php';

    public function register(): void
    {
        $this->mergeConfigFrom(self::CONFIG, 'uniflake');
        // Nothing is loaded yet: artisan must run before uniflake-install has, and with wrong settings.
        Defaults::defer($this->app->make('config')->get('uniflake', []));
        DefaultStore::register($this->app);
        $this->app->bind(IdGenerator::class, static fn (): IdGenerator => Defaults::generator());
        $this->app->bind(IdGeneratorInterface::class, IdGenerator::class);
        $this->bindCounter(IdCounterInterface::class, IdCounter::class);
        $this->bindCounter(DailyCounterInterface::class, DailyCounter::class);
        $this->app->bindIf(Pagination\CursorPaginator::class, CursorPaginator::class);
        $this->app->make('events')->listen(
            ['eloquent.retrieved: *', 'eloquent.created: *'],
            static fn (string $event, array $models) => Casts::addToLoaded($models[0]),
        );
    }

    public function boot(): void
    {
        Uniflake::setLogger($this->app->make('log'));
        $this->publishes([self::CONFIG => $this->app->configPath('uniflake.php')], 'uniflake-config');
        $this->callAfterResolving('validator', static function (Factory $validator): void {
            $validator->extend(SnowflakeRule::NAME, SnowflakeRule::passes(...), SnowflakeRule::MESSAGE);
        });
        $this->callAfterResolving('url', RoutePaths::register(...));
        if ($this->app->runningInConsole()) {
            foreach (array_keys(ConsoleCommand::DESCRIPTIONS) as $name) {
                $make = static fn ($app) => new ConsoleCommand($name, $app->make('config')->get('uniflake', []));
                $this->app->bind("uniflake.command.$name", $make);
                $this->commands(["uniflake.command.$name"]);
            }
        }
    }

    /** As in `app(IdCounterInterface::class, ['name' => 'invoices'])`. Without a name, it is the counter `default`. */
    private function bindCounter(string $interface, string $class): void
    {
        $this->app->bind($interface, static function ($app, array $arguments) use ($class): object {
            $setting = static fn (string $name): mixed => $app->make('config')->get("uniflake.$name");
            return new $class(...$arguments + [
                'store' => $setting('store'),
                'name' => 'default',
                'stateDir' => $setting('state_dir'),
                'storeTimeoutMs' => $setting('store_timeout_ms'),
                'config' => $setting('config'),
            ]);
        });
    }
}
