<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;
use Uniflake\IdGenerator;
use Uniflake\Layout;

/**
 * The default generator. It lasts for one request, as its settings do: a php-fpm worker may serve
 * another application next.
 *
 * @internal
 */
final class Defaults
{
    /** Set while the thread's generator is this request's, for Uniflake::nextId(). */
    public static ?FFI $ffi = null;

    private static ?IdGenerator $generator = null;
    /** @var array<mixed> */
    private static array $settings = [];

    public static function open(): FFI
    {
        $ffi = Native::ffi();
        $settings = Settings::make($ffi, self::$settings);
        $code = $ffi->uniflake_thread_open($settings);
        $ffi->uniflake_settings_free($settings);
        try {
            return $code === 0 ? self::$ffi = $ffi : throw Native::error($code);
        } finally {
            Request::afterCall($ffi);
        }
    }

    /** Each request's first ID comes through here, so it does without Native::waiting(). */
    public static function waitForId(): int
    {
        $ffi = self::$ffi ?? self::open();
        $id = $ffi->uniflake_thread_next_signed();
        $error = $id > 0 ? null : Native::error(-$id);
        Request::afterCall($ffi);
        return $error === null ? $id : throw $error;
    }

    public static function generator(): IdGenerator
    {
        self::$ffi ?? self::open();
        return self::$generator ??= IdGenerator::ofThread();
    }

    /**
     * Takes these settings for the first ID that is asked for.
     *
     * @param array<mixed> $settings
     */
    public static function defer(#[\SensitiveParameter] array $settings): void
    {
        self::$settings = $settings;
        self::$ffi?->uniflake_thread_close();
        self::$generator = self::$ffi = null;
    }

    /** @param array<mixed> $settings */
    public static function configure(#[\SensitiveParameter] array $settings): void
    {
        $former = self::$settings;
        self::defer($settings);
        try {
            self::open();
        } catch (\Throwable $refusal) {
            self::defer($former);
            throw $refusal;
        }
    }

    /** `$layout` as text, or else the default generator's. It opens no state file. */
    public static function layout(Layout|string|null $layout): string
    {
        $read = static fn (CData $settings): string => Native::json('layout_json', $settings)['text'];
        return Convert::text($layout ?? Settings::with(self::$settings, $read));
    }
}
