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
    private const MYSQL_TLS = ['ca', 'capath', 'cert', 'key', 'cipher'];

    /** A deployment may be named as the tests' environment is, and its replicas must not take random nodes. */
    public static function isTestRun(bool $isTestEnvironment): bool
    {
        return $isTestEnvironment && class_exists(\PHPUnit\Framework\TestCase::class, false);
    }

    /**
     * @param array<string, mixed> $parameters A connection's, under the names that Doctrine gives them.
     * @return string Empty for SQLite, which is no store.
     */
    public static function describe(#[\SensitiveParameter] array $parameters): string
    {
        $given = ($parameters['primary'] ?? []) + $parameters;
        $driver = self::driver($given);
        $options = array_intersect_key($given, array_flip(['host', 'port', 'user', 'password', 'dbname']));
        return match (true) {
            str_contains($driver, 'pgsql') => 'postgres?'
                . self::query($options + array_intersect_key($given, array_flip(self::LIBPQ))),
            self::isMysql($given) => 'mysql?'
                . self::query(self::mysqlPlace($given, $driver) + self::mysqlTls($given, $driver) + $options),
            str_contains($driver, 'sqlite') => '',
            default => $driver,
        };
    }

    /** @param array<string, mixed> $parameters */
    public static function isMysql(#[\SensitiveParameter] array $parameters): bool
    {
        return (bool) preg_match('/mysql|^mariadb$/', self::driver($parameters));
    }

    /** @param array<string, mixed> $configured A connection's settings, whose URL the framework has not read yet. */
    public static function isSqlite(#[\SensitiveParameter] array $configured): bool
    {
        $url = (string) ($configured['url'] ?? '');
        return str_contains(str_contains($url, '://') ? strstr($url, ':', true) : self::driver($configured), 'sqlite');
    }

    /** @param array<string, mixed> $parameters */
    private static function driver(#[\SensitiveParameter] array $parameters): string
    {
        $given = ($parameters['primary'] ?? []) + $parameters;
        return strtolower((string) ($given['driverClass'] ?? $given['driver'] ?? ''));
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
     * Any option of TLS turns it on, even an empty one, and the certificate is then checked unless that is turned off.
     *
     * @param array<string, mixed> $given
     * @return array<string, mixed>
     */
    private static function mysqlTls(#[\SensitiveParameter] array $given, string $driver): array
    {
        $tls = str_contains($driver, 'mysqli')
            ? self::tlsOfMysqli($given)
            : self::tlsOfPdo($given['driverOptions'] ?? []);
        if (!array_diff_key($tls, ['verify_server_cert' => 0])) {
            return ['sslmode' => 'disable'];
        }
        $identity = ['sslcert' => $tls['cert'] ?? null, 'sslkey' => $tls['key'] ?? null];
        if (!(int) ($tls['verify_server_cert'] ?? 1)) {
            return $identity + ['sslmode' => 'require'];
        }
        [$file, $folder] = [$tls['ca'] ?? '', $tls['capath'] ?? ''];
        if (!$file && !$folder) {
            [$file, $folder] = [ini_get('openssl.cafile'), ini_get('openssl.capath')];
        }
        // OpenSSL finds an authority in a folder by the hash of its name.
        $files = $folder ? array_filter([$file, ...glob("$folder/????????.[0-9]") ?: []], is_readable(...)) : [];
        return $identity + ['sslmode' => 'verify-full'] + ($files
            ? ['sslrootcert_pem' => implode("\n", array_map(file_get_contents(...), $files))]
            : ['sslrootcert' => $file]);
    }

    /**
     * @param array<mixed> $options
     * @return array<string, string> Those that are given, by the end of their constants' names.
     */
    private static function tlsOfPdo(array $options): array
    {
        $prefix = class_exists('Pdo\Mysql', false) ? 'Pdo\Mysql::ATTR_SSL_' : 'PDO::MYSQL_ATTR_SSL_';
        $tls = [];
        foreach ([...self::MYSQL_TLS, 'verify_server_cert'] as $name) {
            $constant = $prefix . strtoupper($name);
            if (defined($constant) && array_key_exists(constant($constant), $options)) {
                $tls[$name] = (string) $options[constant($constant)];
            }
        }
        return $tls;
    }

    /**
     * @param array<string, mixed> $given
     * @return array<string, string> In the same form.
     */
    private static function tlsOfMysqli(#[\SensitiveParameter] array $given): array
    {
        $values = array_map(static fn (string $name): string => $given["ssl_$name"] ?? '', self::MYSQL_TLS);
        $tls = array_filter(array_combine(self::MYSQL_TLS, $values));
        $flags = (int) ($given['driverOptions']['flags'] ?? 0);
        $checks = ($tls || $flags & MYSQLI_CLIENT_SSL_VERIFY_SERVER_CERT)
            && !($flags & MYSQLI_CLIENT_SSL_DONT_VERIFY_SERVER_CERT);
        $tls += $flags & MYSQLI_CLIENT_SSL ? ['ca' => ''] : [];
        return $tls + ['verify_server_cert' => (string) $checks];
    }
}
