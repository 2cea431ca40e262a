<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use Uniflake\ConfigException;

/**
 * Finds and loads the shared library, and refuses one from another build.
 *
 * @internal
 */
final class Library
{
    public const DECLARATIONS = __DIR__ . '/../../../include/uniflake_php.h';
    public const DIRECTORY = __DIR__ . '/../../lib';

    /** The file that this request has loaded. */
    private static string $path;

    public static function fileName(): string
    {
        return match (\PHP_OS_FAMILY) {
            'Windows' => 'uniflake.dll',
            'Darwin' => 'libuniflake.dylib',
            default => 'libuniflake.so',
        };
    }

    /**
     * Where the Composer archive has libraries that may suit this machine, the likeliest first.
     *
     * @return list<string>
     */
    public static function prebuilt(): array
    {
        $machine = \strtolower(\php_uname('m'));
        $processor = ['amd64' => 'x86_64', 'arm64' => 'aarch64'][$machine] ?? $machine;
        $systems = match (\PHP_OS_FAMILY) {
            'Windows' => ['pc-windows-msvc'],
            'Darwin' => ['apple-darwin'],
            // PHP has this constant from glibc, and musl lacks it.
            'Linux' => \defined('ERA_YEAR')
                ? ['unknown-linux-gnu', 'unknown-linux-musl']
                : ['unknown-linux-musl', 'unknown-linux-gnu'],
            default => [],
        };
        $paths = [];
        foreach ($systems as $system) {
            $paths[] = self::DIRECTORY . "/$processor-$system/" . self::fileName();
        }
        return $paths;
    }

    /**
     * Loads the library. PHP parses declarations anew for each request, so this declares only the
     * functions that Uniflake::nextId() needs.
     */
    public static function load(): FFI
    {
        if (\ini_get('opcache.preload')) {
            self::requireSameVersion();
        }
        $given = $_SERVER['UNIFLAKE_LIBRARY'] ?? $_ENV['UNIFLAKE_LIBRARY'] ?? \getenv('UNIFLAKE_LIBRARY');
        $placed = self::DIRECTORY . '/' . self::fileName();
        // Unlike is_file(), realpath() answers from a cache that outlasts the request.
        $found = $given ?: \realpath($placed);
        $paths = $found ? [$found] : (self::prebuilt() ?: [$placed]);
        foreach ($paths as $path) {
            try {
                return self::open(self::$path = $path, Declarations::FIRST_ID);
            } catch (FFI\Exception $cause) {
                $firstCause ??= $cause;
            }
        }
        throw self::explain($firstCause);
    }

    /** Declares every function of the library that load() has found. */
    public static function complete(): FFI
    {
        try {
            return self::open(self::$path, self::declarations());
        } catch (FFI\Exception $cause) {
            throw self::explain($cause);
        }
    }

    /** @throws FFI\Exception If the file does not load, or is from another build. */
    public static function open(string $path, string $declarations): FFI
    {
        if (!\extension_loaded('ffi')) {
            throw new ConfigException('uniflake needs the FFI extension; set extension=ffi in php.ini');
        }
        $ffi = FFI::cdef($declarations, $path);
        return $ffi->uniflake_fingerprint() === Declarations::FINGERPRINT
            ? $ffi
            : throw new FFI\Exception("$path was built from another version of the package");
    }

    public static function declarations(): string
    {
        return @\file_get_contents(self::DECLARATIONS) ?: throw new ConfigException(
            'uniflake cannot read ' . self::DECLARATIONS . '; if a deploy has removed it, reload php-fpm'
                . (\ini_get('open_basedir') ? '. Otherwise add ' . \dirname(__DIR__, 3) . ' to open_basedir' : ''),
        );
    }

    /**
     * Preloaded classes take the place of every application's own. functions.php is not preloaded,
     * so it shows which copy of the package this application has.
     */
    private static function requireSameVersion(): void
    {
        if (!\defined('UNIFLAKE_PACKAGE_DIRECTORY')) {
            return;
        }
        $theirs = \UNIFLAKE_PACKAGE_DIRECTORY;
        $ours = \dirname(__DIR__, 2);
        if ($theirs === $ours || \in_array(__FILE__, \get_included_files(), true)) {
            return;
        }
        $source = (string) @\file_get_contents("$theirs/src/Internal/Declarations.php");
        if (!\str_contains($source, 'FINGERPRINT = ' . Declarations::FINGERPRINT . ';')) {
            throw new ConfigException(
                "opcache.preload has loaded another version of uniflake from $ours, in place of $theirs. "
                    . 'Reload php-fpm if you have just deployed. To run two versions, set ffi.enable=true instead',
            );
        }
    }

    private static function explain(FFI\Exception $cause): ConfigException
    {
        if (str_contains($cause->getMessage(), 'ffi.enable')) {
            // PHP would log the cause and its trace first, and nginx cuts a long entry short.
            return new ConfigException(
                'PHP does not let uniflake use FFI here. Set ffi.enable=true in php.ini, and restart the server. '
                    . 'vendor/bin/uniflake-install prints the other ways',
            );
        }
        $message = "uniflake's library is missing or out of date; run vendor/bin/uniflake-install, or set "
            . "UNIFLAKE_LIBRARY to its path. After an update, reload php-fpm or Apache ({$cause->getMessage()})";
        return new ConfigException($message, $cause);
    }
}
