<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use Uniflake\ConfigException;

/**
 * Finds and loads the shared library.
 *
 * @internal
 */
final class Library
{
    public const SCOPE = 'uniflake';
    public const DECLARATIONS = __DIR__ . '/../../../include/uniflake_php.h';
    public const DIRECTORY = __DIR__ . '/../../lib';

    public static function fileName(): string
    {
        return match (PHP_OS_FAMILY) {
            'Windows' => 'uniflake.dll',
            'Darwin' => 'libuniflake.dylib',
            default => 'libuniflake.so',
        };
    }

    public static function requireExtension(): void
    {
        if (!extension_loaded('ffi')) {
            throw new ConfigException('uniflake needs the FFI extension; set extension=ffi in php.ini');
        }
    }

    public static function load(): FFI
    {
        if (\ini_get('ffi.preload')) {
            try {
                return FFI::scope(self::SCOPE);
            } catch (FFI\Exception) {
                // What is preloaded is another library's. Loading ours reports any other cause.
            }
        }
        self::requireExtension();
        $path = $_SERVER['UNIFLAKE_LIBRARY'] ?? $_ENV['UNIFLAKE_LIBRARY'] ?? getenv('UNIFLAKE_LIBRARY');
        try {
            return FFI::cdef(file_get_contents(self::DECLARATIONS), $path ?: self::DIRECTORY . '/' . self::fileName());
        } catch (FFI\Exception $cause) {
            throw self::explain($cause);
        }
    }

    private static function explain(FFI\Exception $cause): ConfigException
    {
        $message = str_contains($cause->getMessage(), 'ffi.enable')
            ? 'PHP does not let uniflake use FFI here. In php.ini set ffi.enable=true, or set ffi.enable=preload '
                . 'with the ffi.preload and opcache.preload lines that vendor/bin/uniflake-install prints'
            : "uniflake's library is missing or out of date; run vendor/bin/uniflake-install, or set "
                . "UNIFLAKE_LIBRARY to its path ({$cause->getMessage()})";
        return new ConfigException($message, $cause);
    }
}
