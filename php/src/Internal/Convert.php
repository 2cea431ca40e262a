<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;
use Uniflake\InvalidInputException;

/**
 * PHP's values to C's, and back.
 *
 * @internal
 */
final class Convert
{
    /**
     * A float keeps its exponent, so that the library refuses it. A NUL byte is refused here, since C would cut the
     * text short at it.
     */
    public static function text(#[\SensitiveParameter] mixed $value): string
    {
        if (is_float($value)) {
            return sprintf('%.15e', $value);
        }
        $text = is_string($value) || is_int($value) || $value instanceof \Stringable
            ? (string) $value
            : get_debug_type($value);
        if (str_contains($text, "\0")) {
            throw new InvalidInputException('a text argument holds a NUL byte');
        }
        return $text;
    }

    /** FFI cannot put a string in an array of pointers. The copy lives only while the caller holds it. */
    public static function cString(FFI $ffi, #[\SensitiveParameter] string $text): CData
    {
        $copy = $ffi->new('char[' . (strlen($text) + 1) . ']');
        FFI::memcpy($copy, $text, strlen($text));
        return $copy;
    }

    /** @param array<string, mixed> $items */
    public static function pairs(array $items, string $between): string
    {
        $pair = static fn (string|int $name, mixed $value): string => $name . $between . self::text($value);
        return self::text(implode(',', array_map($pair, array_keys($items), $items)));
    }

    /** An ID as the bits of a `uint64_t`. */
    public static function id(mixed $id): int
    {
        return is_int($id) && $id >= 0 ? $id : Native::integer('parse_id', self::text($id));
    }

    /** The bits of a `uint64_t` as an int, or in decimal where an int cannot hold them. */
    public static function fromId(int $bits): int|string
    {
        return $bits >= 0 ? $bits : sprintf('%u', $bits);
    }

    public static function unsigned(string $name, int $value): int
    {
        return $value >= 0
            ? $value
            : throw new InvalidInputException("$name must be a whole number, 0 or more, not $value");
    }

    /** FFI would cut a larger number down to one that may be valid. */
    public static function bits(int $bits): int
    {
        return min(self::unsigned('bits', $bits), 0xFFFFFFFF);
    }

    /** The value of an `@` field from a list, whose items PHP does not check. PDO may give it in decimal. */
    public static function value(mixed $value): int
    {
        $number = is_string($value) && $value === (string) (int) $value ? (int) $value : $value;
        return is_int($number) ? self::unsigned('value', $number) : throw new InvalidInputException(
            'value must be a whole number, 0 or more, not ' . self::text($value),
        );
    }

    /** To PHP an abbreviation such as CEST is a fixed offset. Only a zone that has rules has a location. */
    public static function zone(\DateTimeZone|string $tz): string
    {
        return match (true) {
            is_string($tz) => self::text($tz),
            $tz->getLocation() === false => (new \DateTimeImmutable('now', $tz))->format('P'),
            default => $tz->getName(),
        };
    }

    public static function unixMs(mixed $time): int
    {
        return $time instanceof \DateTimeInterface
            ? $time->getTimestamp() * 1000 + (int) $time->format('v')
            : Native::out('int64_t', 'parse_time', self::text($time))->cdata;
    }

    public static function time(int $unixUs): \DateTimeImmutable
    {
        static $utc = new \DateTimeZone('UTC');
        // This is faster than the constructor, which tries every format that PHP knows.
        $text = \sprintf('%d.%06d', \intdiv($unixUs, 1_000_000), $unixUs % 1_000_000);
        return \DateTimeImmutable::createFromFormat('U.u', $text, $utc)->setTimezone($utc);
    }

    /** @param array{int, int}|string|null $nodes */
    public static function nodes(array|string|null $nodes): ?string
    {
        return $nodes === null ? null : self::text(is_array($nodes) ? implode('-', $nodes) : $nodes);
    }
}
