<?php

declare(strict_types=1);

namespace Doctrine\Bundle\DoctrineBundle;

use Doctrine\DBAL\Configuration;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\DriverManager;
use Doctrine\DBAL\Tools\DsnParser;
use Doctrine\DBAL\Types\Type;

/** As in the real bundle, a `url` is read only here, at run time, and wins over the other parameters. */
class ConnectionFactory
{
    private const DRIVERS = ['mysql' => 'pdo_mysql', 'postgres' => 'pdo_pgsql', 'sqlite' => 'pdo_sqlite'];

    public function __construct(array $types)
    {
        foreach ($types as $name => $type) {
            Type::hasType($name) || Type::addType($name, $type['class']);
        }
    }

    public function createConnection(array $params, ?Configuration $config = null, array $mappingTypes = []): Connection
    {
        $params = self::expand($params);
        if (isset($params['primary'])) {
            $params['primary'] = self::expand($params['primary']);
            $params['replica'] = array_map(self::expand(...), $params['replica']);
        }
        return DriverManager::getConnection($params, $config);
    }

    private static function expand(array $params): array
    {
        $fromUrl = isset($params['url']) ? (new DsnParser(self::DRIVERS))->parse($params['url']) : [];
        return $fromUrl + array_diff_key($params, ['url' => 0]);
    }
}
