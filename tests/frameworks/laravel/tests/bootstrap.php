<?php

declare(strict_types=1);

require_once 'Illuminate/autoload.php';
require_once __DIR__ . '/../vendor/autoload.php';
require_once __DIR__ . '/TestCase.php';
