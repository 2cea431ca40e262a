<?php

declare(strict_types=1);

require __DIR__ . '/../autoload.php';

(new App\Kernel('prod', false))->handle(Symfony\Component\HttpFoundation\Request::createFromGlobals())->send();
