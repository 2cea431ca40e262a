<?php

declare(strict_types=1);

$file = __DIR__ . '/../connection.json';

return [
    'default' => 'app',
    'connections' => ['app' => is_file($file) ? json_decode(file_get_contents($file), true) : ['driver' => 'sqlite']],
    'migrations' => 'migrations',
];
