<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Support\ServiceProvider;
use Uniflake\IdGenerator;
use Uniflake\Internal\Defaults;
use Uniflake\Uniflake;

/**
 * Gives the default generator the settings in `config('uniflake')`, and sends warnings to the
 * application's log. Laravel discovers it.
 */
final class UniflakeServiceProvider extends ServiceProvider
{
    private const CONFIG = __DIR__ . '/../../config/uniflake.php';

    public function register(): void
    {
        $this->mergeConfigFrom(self::CONFIG, 'uniflake');
        // Nothing is loaded yet: artisan must run before uniflake-install has, and with wrong settings.
        Defaults::defer($this->app->make('config')->get('uniflake', []));
        $this->app->bind(IdGenerator::class, static fn (): IdGenerator => Defaults::generator());
    }

    public function boot(): void
    {
        Uniflake::setLogger($this->app->make('log'));
        $this->publishes([self::CONFIG => $this->app->configPath('uniflake.php')], 'uniflake-config');
    }
}
