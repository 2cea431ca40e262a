<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;
use Uniflake\ClockException;
use Uniflake\ConfigException;
use Uniflake\ExhaustedException;
use Uniflake\InternalException;
use Uniflake\InvalidInputException;
use Uniflake\NodeConflictException;
use Uniflake\StateException;
use Uniflake\StoreException;
use Uniflake\UniflakeException;

/**
 * Calls the library, and turns its out-parameters into values and its codes into exceptions.
 *
 * @internal
 */
final class Native
{
    /** Holds every text of a fixed size. */
    private const BUFFER_BYTES = 64;

    /** While IDs are fake, this tells the library the test's time. It runs before each call that may wait. */
    public static ?\Closure $setFakeTime = null;

    private static ?FFI $basic = null;
    private static ?FFI $ffi = null;
    private static ?CData $buffer = null;

    /** The library, with at least the functions of Declarations::FIRST_ID. */
    public static function basic(): FFI
    {
        if (self::$basic === null) {
            self::$basic = Library::load();
            // This frees the last request's handles. A copy of the package under another namespace
            // may share the library, and must not free those of this request.
            if (!\defined('UNIFLAKE_REQUEST_HAS_BEGUN')) {
                \define('UNIFLAKE_REQUEST_HAS_BEGUN', true);
                self::$basic->uniflake_begin_request();
            }
        }
        return self::$basic;
    }

    /** The library, with all its functions. */
    public static function ffi(): FFI
    {
        if (self::$ffi === null) {
            self::basic();
            self::$ffi = Library::complete();
        }
        return self::$ffi;
    }

    public static function error(int $code): UniflakeException
    {
        $ffi = self::ffi();
        $message = $ffi->uniflake_last_error();
        return match ($ffi->uniflake_error_kind($code)) {
            'invalid_input' => new InvalidInputException($message),
            'config' => new ConfigException($message),
            'clock' => new ClockException($message),
            'state' => new StateException($message),
            'node_conflict' => new NodeConflictException($message),
            'store' => new StoreException($message, reason: $ffi->uniflake_last_error_reason() ?: null),
            'exhausted' => new ExhaustedException($message),
            default => new InternalException($message),
        };
    }

    public static function call(string $function, #[\SensitiveParameter] mixed ...$arguments): void
    {
        $code = self::ffi()->{"uniflake_$function"}(...$arguments);
        if ($code !== 0) {
            throw self::error($code);
        }
    }

    /** Calls a function that writes a `$type`. */
    public static function out(string $type, string $function, #[\SensitiveParameter] mixed ...$arguments): CData
    {
        $out = self::ffi()->new($type);
        self::call($function, ...$arguments, ...[FFI::addr($out)]);
        return $out;
    }

    /** Calls a function that writes a `uint64_t`. One above 2^63 - 1 arrives negative. */
    public static function integer(string $function, mixed ...$arguments): int
    {
        return self::out('uint64_t', $function, ...$arguments)->cdata;
    }

    /** Calls a function that fills a buffer. */
    public static function text(string $function, mixed ...$arguments): string
    {
        self::call($function, ...$arguments, ...[self::buffer(), self::BUFFER_BYTES]);
        return FFI::string(self::$buffer);
    }

    /**
     * Runs calls that may wait, and so may give warnings.
     *
     * @template T
     * @param \Closure(): T $work
     * @return T
     */
    public static function waiting(\Closure $work): mixed
    {
        self::$setFakeTime?->__invoke();
        try {
            return $work();
        } finally {
            Warnings::flush(self::ffi());
        }
    }

    /** It calls the library directly unless it must wait, since text() is far slower. */
    public static function uniqid(CData $generator, bool $moreEntropy): string
    {
        $buffer = self::$buffer ?? self::buffer();
        return self::$ffi->uniflake_generator_try_uniqid($generator, $moreEntropy, $buffer, self::BUFFER_BYTES)
            ? FFI::string($buffer)
            : self::waiting(static fn () => self::text('generator_uniqid', $generator, null, $moreEntropy));
    }

    private static function buffer(): CData
    {
        return self::$buffer ??= self::ffi()->new('char[' . self::BUFFER_BYTES . ']');
    }

    /** Calls a function that allocates its text. */
    public static function string(string $function, #[\SensitiveParameter] mixed ...$arguments): string
    {
        $pointer = self::out('char *', $function, ...$arguments);
        $string = FFI::string($pointer);
        self::ffi()->uniflake_string_free($pointer);
        return $string;
    }

    /**
     * Calls a function that gives a JSON object, and puts its keys in camelCase.
     *
     * @return array<string, mixed>
     */
    public static function json(string $function, mixed ...$arguments): array
    {
        $object = [];
        foreach (json_decode(self::string($function, ...$arguments), true) as $key => $value) {
            $key = lcfirst(str_replace('_', '', ucwords($key, '_')));
            $object[$key] = $key === 'fields' ? array_column($value, 1, 0) : $value;
        }
        return $object;
    }

    /**
     * A C array of these items. It has room for one even if there are none, as FFI requires.
     *
     * @param array<mixed> $items
     */
    public static function arrayOf(string $type, array $items): CData
    {
        $array = self::ffi()->new($type . '[' . max(count($items), 1) . ']');
        $at = 0;
        foreach ($items as $item) {
            $array[$at++] = $item;
        }
        return $array;
    }

    /**
     * Calls a function that fills an array of IDs. It takes `$arguments` after the handle.
     *
     * @return list<int>
     */
    public static function ids(string $function, CData $handle, int $count, mixed ...$arguments): array
    {
        // A larger count is refused before anything is written.
        $room = min(Convert::unsigned("a batch's size", $count), self::ffi()->uniflake_max_batch());
        $ids = self::ffi()->new('uint64_t[' . max($room, 1) . ']');
        self::waiting(static fn () => self::call($function, $handle, ...$arguments, ...[$ids, $count]));
        // Faster than unpack().
        for ($list = [], $at = 0; $at < $count; ++$at) {
            $list[] = $ids[$at];
        }
        return $list;
    }
}
