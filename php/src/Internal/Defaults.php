<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;
use Uniflake\IdGenerator;
use Uniflake\Layout;
use Uniflake\UniflakeException;

/**
 * The default generator, which is the library's generator for this thread. It lasts for one
 * request, as its settings do: a php-fpm worker may serve another application next.
 *
 * @internal
 */
final class Defaults
{
    /** Set once the library has this request's settings, for Uniflake::nextId(). */
    public static ?FFI $ffi = null;

    /** @var (\Closure(): string)|null Gives the framework's database, as Database::describe() does. */
    public static ?\Closure $database = null;

    private static ?IdGenerator $generator = null;
    /** @var array<string, IdGenerator> What generatorFor() has made since the settings last changed. */
    private static array $ofDatabases = [];
    /** @var array<mixed>|null What configure() was last given, if it was called. */
    private static ?array $configured = null;
    /** @var array<mixed> Settings that wait for the library to be loaded. */
    private static array $deferred = [];
    /** The library's last answer for the default layout, and what that answer depended on. */
    private static string $layout;
    private static FFI|array|null $layoutInputs = null;

    /** Each request's first ID comes through here, so it does without Native::waiting(). */
    public static function waitForId(): int
    {
        Native::$setFakeTime?->__invoke();
        $ffi = self::$ffi;
        $id = 0;
        if ($ffi === null) {
            $ffi = Native::basic();
            $id = $ffi->uniflake_request_first_id(Settings::make($ffi, self::$deferred, self::$database));
            self::$ffi = $ffi;
            if ($id > 0) {
                return $id;
            }
        }
        // The first call gives 0 when it has a warning to pass on, and an error as a negative code.
        $id = $id ?: $ffi->uniflake_thread_next_signed();
        $error = $id > 0 ? null : Native::error(-$id);
        Warnings::flush($ffi);
        return $error === null ? $id : throw $error;
    }

    public static function generator(): IdGenerator
    {
        if (self::$ffi === null) {
            self::handOver();
        }
        return self::$generator ??= IdGenerator::ofThread();
    }

    /**
     * Takes these settings for the next ID, without loading the library.
     *
     * @param array<mixed> $settings
     */
    public static function defer(#[\SensitiveParameter] array $settings): void
    {
        [self::$deferred, self::$ofDatabases] = [$settings, []];
        Children::$layout = $settings['layout'] ?? null;
        if (self::$configured !== null) {
            self::$configured = null;
            Children::tell('');
        }
        self::$ffi = null;
        self::$layoutInputs = null;
    }

    /** @param array<mixed> $settings */
    public static function configure(#[\SensitiveParameter] array $settings): void
    {
        Settings::with($settings, static function (CData $given) use ($settings): void {
            $text = Native::string('thread_configure', $given);
            Children::$layout = null;
            Children::tell($text);
            [self::$configured, self::$ffi, self::$layoutInputs] = [$settings, Native::ffi(), null];
            self::$ofDatabases = [];
        });
    }

    /**
     * For Doctrine without a framework, which has no default connection: the default generator's
     * settings, with this database as the store where they name neither a node nor another.
     *
     * @param array<string, mixed> $parameters As Database::describe() takes them.
     */
    public static function generatorFor(#[\SensitiveParameter] array $parameters): IdGenerator
    {
        $database = Database::describe($parameters);
        if (!isset(self::$ofDatabases[$database])) {
            self::share();
            self::$database = static fn (): string => $database;
            try {
                self::$ofDatabases[$database] = new IdGenerator(self::$configured ?? self::$deferred);
            } finally {
                self::$database = null;
            }
        }
        return self::$ofDatabases[$database];
    }

    /** For a framework's migrate command. That must work before the library is installed, too. */
    public static function prepareStore(): void
    {
        try {
            self::generator();
            Native::waiting(static fn () => Native::call('thread_prepare_store'));
        } catch (UniflakeException $error) {
            Warnings::log("no ID can be drawn yet: {$error->getMessage()}");
        }
    }

    /** A framework's node or store is also that of every other generator, so the library must know it first. */
    public static function share(): void
    {
        if (self::$deferred && self::$ffi === null) {
            self::handOver();
        }
    }

    /** `$layout` as text, or else the default generator's. Reading it does not fix the settings. */
    public static function layout(Layout|string|null $layout): string
    {
        if ($layout !== null) {
            return Convert::text($layout);
        }
        // Until the library has this request's settings, a dotenv loader may still change them.
        // Comparing them is cheap, since PHP compares arrays that have not changed by their address.
        $inputs = self::$ffi ?? [$_SERVER ?? [], $_ENV ?? [], \array_map('getenv', Variables::OF_LAYOUT)];
        if ($inputs !== self::$layoutInputs) {
            $read = static fn (CData $settings): string => Native::json('layout_json', $settings)['text'];
            self::$layout = self::$ffi ? self::generator()->layoutText() : Settings::only(self::$deferred, $read);
        }
        self::$layoutInputs = $inputs;
        return self::$layout;
    }

    /** Gives the library the deferred settings and the request's variables. It opens nothing yet. */
    private static function handOver(): void
    {
        $ffi = Native::ffi();
        $settings = Settings::make($ffi, self::$deferred, self::$database);
        $code = $ffi->uniflake_thread_defer($settings);
        $ffi->uniflake_settings_free($settings);
        self::$ffi = $code === 0 ? $ffi : throw Native::error($code);
    }
}
