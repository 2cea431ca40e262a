<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;

/**
 * Makes a `uniflake_settings`.
 *
 * @internal
 */
final class Settings
{
    /**
     * Runs `$work` with a handle to these settings.
     *
     * @template T
     * @param array<mixed> $given Settings by name, or arrays of them.
     * @param \Closure(CData): T $work
     * @return T
     */
    public static function with(#[\SensitiveParameter] array $given, \Closure $work): mixed
    {
        $ffi = Native::ffi();
        $handle = self::make($ffi, $given);
        try {
            return $work($handle);
        } finally {
            $ffi->uniflake_settings_free($handle);
            Request::afterCall($ffi);
        }
    }

    /**
     * A handle for the caller to free. Each request's first ID comes through here, with every
     * cache cold, so the usual case calls no other function of ours.
     *
     * @param array<mixed> $given
     */
    public static function make(FFI $ffi, #[\SensitiveParameter] array $given): CData
    {
        $handle = $ffi->uniflake_settings_new();
        try {
            // php-fpm clears the environment, and dotenv fills only these.
            foreach (Variables::NAMES as $name) {
                $value = $_SERVER[$name] ?? $_ENV[$name] ?? null;
                if ($value !== null) {
                    $value = \is_string($value) ? $value : Convert::text($value);
                    $code = $ffi->uniflake_settings_set_variable($handle, $name, $value);
                    $code === 0 || throw Native::error($code);
                }
            }
            if ($given) {
                self::set($handle, $given);
            }
            return $handle;
        } catch (\Throwable $refusal) {
            $ffi->uniflake_settings_free($handle);
            throw $refusal;
        }
    }

    /** @param array<mixed> $given */
    private static function set(CData $handle, #[\SensitiveParameter] array $given): void
    {
        foreach ($given as $name => $value) {
            if (is_int($name) && is_array($value)) {
                self::set($handle, $value);
            } elseif ($value !== null) {
                $name = strtolower(preg_replace('/[A-Z]/', '_$0', (string) $name));
                if (is_array($value)) {
                    $value = array_is_list($value) ? implode(' ', $value) : Convert::pairs($value, '=');
                }
                Native::call('settings_set', $handle, Convert::text($name), Convert::text($value));
            }
        }
    }
}
