<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;
use Uniflake\ConfigException;

/**
 * Makes a `uniflake_settings`.
 *
 * @internal
 */
final class Settings
{
    /** Laravel keeps this beside the settings, and `new IdGenerator(config('uniflake'))` must still work. */
    public const PUBLIC_ID_KEYS = 'public_id_keys';

    /**
     * Runs `$work` with a handle to these settings, for what may use a node or a store.
     *
     * @template T
     * @param array<mixed> $given Settings by name, or arrays of them.
     * @param \Closure(CData): T $work
     * @return T
     */
    public static function with(#[\SensitiveParameter] array $given, #[\SensitiveParameter] \Closure $work): mixed
    {
        Defaults::share();
        return self::only($given, $work, Defaults::$database);
    }

    /**
     * The same without the framework's settings and database.
     *
     * @template T
     * @param array<mixed> $given Settings by name, or arrays of them.
     * @param \Closure(CData): T $work
     * @return T
     */
    public static function only(
        #[\SensitiveParameter] array $given,
        #[\SensitiveParameter] \Closure $work,
        #[\SensitiveParameter] ?\Closure $database = null,
    ): mixed {
        $ffi = Native::ffi();
        $handle = self::make($ffi, $given, $database);
        try {
            return $work($handle);
        } finally {
            $ffi->uniflake_settings_free($handle);
            Warnings::flush($ffi);
        }
    }

    /**
     * A handle for the caller to free. Each request's first ID comes through here, with every
     * cache cold, so the usual case calls no other function of ours.
     *
     * @param array<mixed> $given
     */
    public static function make(
        FFI $ffi,
        #[\SensitiveParameter] array $given,
        #[\SensitiveParameter] ?\Closure $database,
    ): CData {
        $handle = $ffi->uniflake_settings_new();
        try {
            // php-fpm clears the environment, and dotenv loaders fill only these two arrays.
            $server = $_SERVER ?? [];
            $environment = $_ENV ?? [];
            foreach (Variables::NAMES as $name) {
                $value = $server[$name] ?? $environment[$name] ?? false;
                if ($value !== false) {
                    $value = \is_string($value) ? $value : self::variable($name, $value);
                    $code = $ffi->uniflake_settings_set_variable($handle, $name, $value);
                    $code === 0 || throw Native::error($code);
                }
            }
            if ($database !== null) {
                $ffi->uniflake_settings_set_variable($handle, Database::VARIABLE, $database());
            }
            // The library looks for a misspelt name before it takes a random node.
            if (empty($server['UNIFLAKE_NODE']) && empty($server['UNIFLAKE_STORE'])) {
                foreach (\preg_grep('/^UN\w+$/i', \array_keys($server + $environment)) as $name) {
                    if (!\in_array($name, Variables::NAMES, true)) {
                        $ffi->uniflake_settings_set_variable($handle, $name, '');
                    }
                }
            }
            if ($given) {
                self::set($ffi, $handle, $given);
            }
            return $handle;
        } catch (\Throwable $refusal) {
            $ffi->uniflake_settings_free($handle);
            throw $refusal;
        }
    }

    /** Some dotenv loaders turn a variable's text into a number or a boolean. */
    private static function variable(string $name, mixed $value): string
    {
        [$type, $text] = self::typed($value);
        return in_array($type, ['text', 'integer', 'boolean'], true)
            ? $text
            : throw new ConfigException("the variable $name must be text, not " . get_debug_type($value));
    }

    /** @param array<mixed> $given */
    private static function set(FFI $ffi, CData $handle, #[\SensitiveParameter] array $given): void
    {
        foreach ($given as $name => $value) {
            if (is_int($name) && is_array($value)) {
                self::set($ffi, $handle, $value);
            } elseif ($value !== null && self::isGiven($name, $value)) {
                [$type, $text] = self::typed($value);
                $code = $ffi->uniflake_settings_set_typed($handle, self::snakeCase($name), $type, Convert::text($text));
                $code === 0 || throw Native::error($code);
            }
        }
    }

    /**
     * The environment variables that give another process these settings.
     *
     * @param array<mixed> $given
     * @return array<string, string>
     */
    public static function asVariables(#[\SensitiveParameter] array $given): array
    {
        $variables = [];
        foreach ($given as $name => $value) {
            if (self::isGiven($name, $value)) {
                $variables['UNIFLAKE_' . strtoupper(self::snakeCase($name))] = self::typed($value)[1];
            }
        }
        return $variables;
    }

    /** getenv() gives false for a variable that is not set. */
    private static function isGiven(int|string $name, #[\SensitiveParameter] mixed $value): bool
    {
        return $value !== null && ($value !== false || $name === 'strict') && $name !== self::PUBLIC_ID_KEYS;
    }

    private static function snakeCase(int|string $name): string
    {
        return Convert::text(strtolower(preg_replace('/[A-Z]/', '_$0', (string) $name)));
    }

    /** @return array{string, string} The name of the value's type, and its text. */
    private static function typed(#[\SensitiveParameter] mixed $value): array
    {
        return match (true) {
            is_string($value), $value instanceof \Stringable => ['text', (string) $value],
            is_int($value) => ['integer', (string) $value],
            is_bool($value) => ['boolean', $value ? 'true' : 'false'],
            is_array($value) && array_is_list($value) => ['list', implode(' ', $value)],
            is_array($value) => ['parts', Convert::pairs($value, '=')],
            default => [get_debug_type($value), ''],
        };
    }
}
