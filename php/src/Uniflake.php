<?php

declare(strict_types=1);

namespace Uniflake;

use FFI\CData;
use Psr\Log\LoggerInterface;
use Uniflake\Internal\Convert;
use Uniflake\Internal\Defaults;
use Uniflake\Internal\Native;
use Uniflake\Internal\Request;
use Uniflake\Internal\Settings;

/**
 * The default generator, and every call that needs no object.
 *
 * An ID is taken as an int or in decimal, and a float is refused. One above PHP_INT_MAX, which only
 * other systems make, comes back in decimal.
 */
final class Uniflake
{
    private function __construct()
    {
    }

    /**
     * Replaces the default generator's settings. If they are refused, the former ones stay.
     *
     * @param array<string, mixed> $settings As for IdGenerator, and so are the named arguments.
     */
    public static function configure(
        #[\SensitiveParameter] array $settings = [],
        #[\SensitiveParameter] string|false|null $store = null,
        mixed ...$named,
    ): void {
        Defaults::configure([$settings, $named, 'store' => $store]);
    }

    /** Sends this request's warnings to a PSR-3 logger. With null, they go to error_log() again. */
    public static function setLogger(?LoggerInterface $logger): void
    {
        Request::$logger = $logger;
    }

    public static function nextId(): int
    {
        return Defaults::$ffi?->uniflake_thread_try_next_id() ?: Defaults::waitForId();
    }

    /**
     * Increasing IDs, at most 1,000,000.
     *
     * @return list<int>
     */
    public static function nextIds(int $n): array
    {
        return Defaults::generator()->nextIds($n);
    }

    /**
     * An ID that holds a value in the layout's field that is written with `@`, as in `@shard:6`.
     *
     * @param int $value What the field is to hold, such as a shard's number.
     * @return int The ID.
     * @throws UniflakeException config if the layout has no such field, invalid_input if the value does not fit.
     */
    public static function nextIdFor(int $value): int
    {
        return Defaults::$ffi?->uniflake_thread_try_next_id_for($value) ?: Defaults::generator()->nextIdFor($value);
    }

    /**
     * Increasing IDs that all hold one value, as for nextIdFor().
     *
     * @param int $value What the field is to hold.
     * @param int $n How many, at most 1,000,000.
     * @return list<int>
     * @throws UniflakeException As nextIdFor() does.
     */
    public static function nextIdsFor(int $value, int $n): array
    {
        return Defaults::generator()->nextIdsFor($value, $n);
    }

    /** An ID in decimal, which is safe in JSON. */
    public static function nextString(): string
    {
        return (string) self::nextId();
    }

    /** An ID as 13 sortable characters. */
    public static function nextBase32(): string
    {
        return Defaults::generator()->nextBase32();
    }

    /** An ID in the format of PHP's uniqid(). */
    public static function uniqid(string $prefix = '', bool $moreEntropy = false): string
    {
        return Defaults::generator()->uniqid($prefix, $moreEntropy);
    }

    /** @return array<string, mixed> As IdGenerator::status(). */
    public static function status(): array
    {
        return Defaults::generator()->status();
    }

    public static function decode(int|string|float $id, Layout|string|null $layout = null): Decoded
    {
        return new Decoded($id, Defaults::layout($layout));
    }

    /**
     * The inverse of decode(). It makes no promise that the ID is unique: Backfill does.
     *
     * @param \DateTimeInterface|string $time Text must name its zone.
     * @param int|string|array<string, int> $node A number, or named parts such as ['datacenter' => 1, 'worker' => 2].
     *     A layout's `@` field is one of the parts.
     * @param int $sequence The ID's place within its tick.
     * @param Layout|string|null $layout By default, that of the default generator.
     * @return int|string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws UniflakeException If a part does not fit the layout.
     */
    public static function compose(
        \DateTimeInterface|string $time,
        int|string|array $node,
        int $sequence = 0,
        Layout|string|null $layout = null,
    ): int|string {
        return Convert::fromId(Native::integer(
            'compose',
            Convert::unixMs($time),
            is_array($node) ? Convert::pairs($node, '=') : Convert::text($node),
            Convert::unsigned('sequence', $sequence),
            Defaults::layout($layout),
        ));
    }

    /** Reads an ID in strict decimal. */
    public static function parseId(int|string|float $text): int|string
    {
        return Convert::fromId(Convert::id($text));
    }

    public static function toBase32(int|string|float $id): string
    {
        return Native::text('to_base32', Convert::id($id));
    }

    public static function fromBase32(string $text): int|string
    {
        return Convert::fromId(Native::integer('from_base32', Convert::text($text)));
    }

    /**
     * An ID as digits that start with its date and time.
     *
     * @param int|string|float $id A float is refused.
     * @param \DateTimeZone|string $tz The zone of the date and time, such as "Asia/Shanghai".
     * @param Layout|string|null $layout By default, that of the default generator.
     * @return string YYYYMMDDhhmmss, then the rest of the ID.
     * @throws UniflakeException If the zone is unknown, or the ID does not fit the layout.
     */
    public static function toDated(
        int|string|float $id,
        \DateTimeZone|string $tz = 'UTC',
        Layout|string|null $layout = null,
    ): string {
        return Native::text('to_dated', Convert::id($id), Convert::zone($tz), Defaults::layout($layout));
    }

    /**
     * Reads what toDated() wrote.
     *
     * @param string $text Hyphens and spaces are ignored.
     * @param \DateTimeZone|string $tz The zone that it was written in.
     * @param Layout|string|null $layout By default, that of the default generator.
     * @return int|string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws UniflakeException If the zone is unknown, or no ID is written that way.
     */
    public static function fromDated(
        string $text,
        \DateTimeZone|string $tz = 'UTC',
        Layout|string|null $layout = null,
    ): int|string {
        $bits = Native::integer('from_dated', Convert::text($text), Convert::zone($tz), Defaults::layout($layout));
        return Convert::fromId($bits);
    }

    /** The smallest ID of the tick that holds a time. Text must name its zone. */
    public static function minIdAt(\DateTimeInterface|string $time, Layout|string|null $layout = null): int|string
    {
        return Convert::fromId(Native::integer('min_id_at', Convert::unixMs($time), Defaults::layout($layout)));
    }

    /** The largest ID of the tick that holds a time. Text must name its zone. */
    public static function maxIdAt(\DateTimeInterface|string $time, Layout|string|null $layout = null): int|string
    {
        return Convert::fromId(Native::integer('max_id_at', Convert::unixMs($time), Defaults::layout($layout)));
    }

    public static function uuid4(): string
    {
        return Native::text('uuid4');
    }

    /** A UUID that starts with the time, and is larger than this process's last. */
    public static function uuid7(): string
    {
        return Native::text('uuid7');
    }

    /** A MongoDB ObjectId in hex. */
    public static function objectId(): string
    {
        return Native::text('object_id');
    }

    /** The time in a UUIDv7, an ObjectId or a uniqid. */
    public static function timeOf(string $text): \DateTimeImmutable
    {
        return Convert::time(Native::integer('time_of', Convert::text($text)));
    }

    /**
     * Sets a new store up, once.
     *
     * @param array{int, int}|string|null $nodes The first and last node that may be leased; by default all.
     * @param array<string, mixed> $settings As for IdGenerator, and so are further named arguments.
     * @param bool $ifMissing Leaves a store that is set up as it is. For development and CI: it would hide a loss.
     */
    public static function initStore(
        #[\SensitiveParameter] string|false|null $store,
        array|string|null $nodes = null,
        #[\SensitiveParameter] array $settings = [],
        bool $ifMissing = false,
        #[\SensitiveParameter] mixed ...$named,
    ): void {
        $function = $ifMissing ? 'init_store_if_missing' : 'init_store';
        $init = static fn (CData $given) => Native::call($function, $given, Convert::nodes($nodes));
        Settings::with([$settings, $named, 'store' => $store], $init);
    }

    /**
     * Reopens a store that has lost data, and returns the time from which it leases again.
     *
     * @param array{int, int}|string|null $nodes
     * @param array<string, mixed> $settings As for IdGenerator, and so are further named arguments.
     * @param bool $allUpgraded States that no machine runs version 0.1.0, so new ones are served within seconds.
     */
    public static function recoverStore(
        #[\SensitiveParameter] string|false|null $store,
        array|string|null $nodes = null,
        #[\SensitiveParameter] array $settings = [],
        bool $allUpgraded = false,
        #[\SensitiveParameter] mixed ...$named,
    ): \DateTimeImmutable {
        $function = $allUpgraded ? 'recover_store_all_upgraded' : 'recover_store';
        $recover = static fn (CData $given) => Native::out('int64_t', $function, $given, Convert::nodes($nodes));
        return Convert::time(Settings::with([$settings, $named, 'store' => $store], $recover)->cdata * 1000);
    }

    /** The SQL that creates the tables, for "mysql", "postgres" or a URL. */
    public static function storeDdl(#[\SensitiveParameter] string $store): string
    {
        return Native::string('store_ddl', Convert::text($store));
    }

    /**
     * Sets a counter up, once.
     *
     * @param string|list<string>|false|null $store
     * @param string $mode block, ticket or incr
     * @param array<string, mixed> $settings As for IdGenerator, and so are further named arguments.
     * @param bool $ifMissing Leaves a counter that exists as it is. For development and CI: it would hide a loss.
     */
    public static function createCounter(
        #[\SensitiveParameter] string|array|false|null $store,
        string $name,
        int $start = 1,
        int $block = 1000,
        string $mode = 'block',
        #[\SensitiveParameter] array $settings = [],
        bool $ifMissing = false,
        #[\SensitiveParameter] mixed ...$named,
    ): void {
        Settings::with([$settings, $named, 'store' => $store], static fn (CData $given) => Native::call(
            $ifMissing ? 'create_counter_if_missing' : 'create_counter',
            $given,
            Convert::text($name),
            Convert::text($mode),
            Convert::unsigned('start', $start),
            Convert::unsigned('block', $block),
        ));
    }
}
