<?php

declare(strict_types=1);

require __DIR__ . '/autoload.php';

(new Symfony\Bundle\FrameworkBundle\Console\Application(new App\Kernel(getenv('APP_ENV') ?: 'prod', false)))->run();
