<?php

declare(strict_types=1);

// The frameworks are Debian's, and Composer installs uniflake.

require_once 'Doctrine/ORM/autoload.php';
require_once 'Symfony/Bridge/Doctrine/autoload.php';
require_once 'Symfony/Bundle/FrameworkBundle/autoload.php';
foreach (['Console', 'Form', 'Process', 'PropertyAccess', 'PropertyInfo', 'Serializer', 'Validator', 'Yaml'] as $it) {
    require_once "Symfony/Component/$it/autoload.php";
}
require_once __DIR__ . '/vendor/autoload.php';
