<?php

declare(strict_types=1);

namespace Uniflake\Internal;

/**
 * Writes a framework's database in the form that the library reads. That has libpq's names, and
 * libpq's meaning of `sslmode`.
 *
 * @internal
 */
final class Database
{
    public const VARIABLE = 'UNIFLAKE_FRAMEWORK_DATABASE';
    /** Stands for the database while the framework runs its tests, which take a random node. */
    public const TESTING = 'testing';
    /** The store's tables, which a framework's schema tools must leave alone. */
    public const TABLES = 'uniflake_leases|leaf_alloc';

    private const LIBPQ = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'search_path'];

    /**
     * @param array<string, mixed> $parameters A connection's, under the names that Doctrine gives them.
     * @return string Empty for SQLite, which is no store.
     */
    public static function describe(#[\SensitiveParameter] array $parameters): string
    {
        $given = ($parameters['primary'] ?? []) + $parameters;
        $driver = strtolower((string) ($given['driverClass'] ?? $given['driver'] ?? ''));
        $options = array_intersect_key($given, array_flip(['host', 'port', 'user', 'password', 'dbname']));
        return match (true) {
            str_contains($driver, 'pgsql') => 'postgres?'
                . self::query($options + array_intersect_key($given, array_flip(self::LIBPQ))),
            str_contains($driver, 'mysql'), $driver === 'mariadb' => 'mysql?'
                . self::query(self::mysqlPlace($given, $driver) + self::mysqlTls($given) + $options),
            str_contains($driver, 'sqlite') => '',
            default => $driver,
        };
    }

    /** @param array<string, mixed> $options */
    private static function query(#[\SensitiveParameter] array $options): string
    {
        return http_build_query(array_filter($options, static fn ($value) => $value !== false), '', '&');
    }

    /**
     * PHP takes the name localhost to mean the server's socket.
     *
     * @param array<string, mixed> $given
     * @return array<string, string>
     */
    private static function mysqlPlace(#[\SensitiveParameter] array $given, string $driver): array
    {
        $usual = ini_get(str_contains($driver, 'mysqli') ? 'mysqli.default_socket' : 'pdo_mysql.default_socket');
        $isLocal = in_array($given['host'] ?? '', ['', 'localhost'], true);
        return $isLocal ? ['host' => ($given['unix_socket'] ?? '') ?: $usual ?: '/tmp/mysql.sock'] : [];
    }

    /**
     * Any option of TLS turns it on, and the certificate is then checked unless that is turned off.
     *
     * @param array<string, mixed> $given
     * @return array<string, mixed>
     */
    private static function mysqlTls(#[\SensitiveParameter] array $given): array
    {
        $driverOptions = ($given['driverOptions'] ?? []) + $given;
        $get = static function (string $name) use ($driverOptions): mixed {
            $constant = class_exists('Pdo\Mysql', false) ? "Pdo\Mysql::ATTR_SSL_$name" : "PDO::MYSQL_ATTR_SSL_$name";
            $ofPdo = defined($constant) ? $driverOptions[constant($constant)] ?? null : null;
            return $ofPdo ?? $driverOptions['ssl_' . strtolower($name)] ?? null;
        };
        if (!array_filter(array_map($get, ['CA', 'CAPATH', 'CERT', 'KEY', 'CIPHER']))) {
            return ['sslmode' => 'disable'];
        }
        $identity = ['sslcert' => $get('CERT'), 'sslkey' => $get('KEY')];
        return $identity + ($get('VERIFY_SERVER_CERT') ?? true
            ? ['sslmode' => 'verify-full', 'sslrootcert' => is_string($get('CA')) ? $get('CA') : null]
            : ['sslmode' => 'require']);
    }
}
