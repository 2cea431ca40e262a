<?php

declare(strict_types=1);

namespace Tests;

use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;

abstract class TestCase extends \Illuminate\Foundation\Testing\TestCase
{
    public function createApplication(): Application
    {
        $app = require __DIR__ . '/../bootstrap/app.php';
        $app->make(Kernel::class)->bootstrap();
        return $app;
    }

    /** Laravel 10 leaves its handlers behind, which PHPUnit 11 complains of. */
    protected function tearDown(): void
    {
        parent::tearDown();
        if (version_compare(Application::VERSION, '11', '<')) {
            restore_error_handler();
            restore_exception_handler();
        }
    }
}
