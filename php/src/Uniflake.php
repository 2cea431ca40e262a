<?php

declare(strict_types=1);

namespace Uniflake;

use FFI\CData;
use Psr\Log\LoggerInterface;
use Uniflake\Internal\Convert;
use Uniflake\Internal\Defaults;
use Uniflake\Internal\Native;
use Uniflake\Internal\Settings;
use Uniflake\Internal\Shifts;
use Uniflake\Internal\Warnings;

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
     * The node or store stays unless these name one. Later generators and child processes take it too.
     *
     * @param array<string, mixed> $settings The settings in one array, as for IdGenerator.
     * @param string|false|null $store The URL of the database that leases nodes.
     * @param Layout|string|false|null $layout A preset, or the text form. By default twitter.
     * @param int|string|array<string, int>|false|null $node A number, named parts, or "random".
     * @param string|false|null $stateDir The directory of the state files.
     * @param int|string|false|null $maxLeadMs How far a burst may take IDs' times past the clock.
     * @param int|string|false|null $leaseMs The length that a lease grows to.
     * @param int|string|false|null $storeTimeoutMs How long a call waits for the store.
     * @param int|string|false|null $maxSkewMs How far the clock may be from the store's.
     * @param int|string|false|null $after An existing ID that every new one must exceed.
     * @param int|string|false|null $maxNodes Accepted, but has no effect.
     * @param bool|string|null $strict Refuses a random node, unless it was asked for.
     * @param string|false|null $config The settings file, or none when empty.
     * @param string|array{int, int}|false|null $pool The nodes that the store leases. With it, that sets itself up.
     * @param mixed ...$named Settings under their snake_case names, such as `state_dir:`.
     * @throws ConfigException If a setting is not valid.
     * @throws UniflakeException If the state file or the node cannot be used.
     */
    public static function configure(
        #[\SensitiveParameter] array $settings = [],
        #[\SensitiveParameter] string|false|null $store = null,
        mixed $layout = null,
        mixed $node = null,
        mixed $stateDir = null,
        mixed $maxLeadMs = null,
        mixed $leaseMs = null,
        mixed $storeTimeoutMs = null,
        mixed $maxSkewMs = null,
        mixed $after = null,
        mixed $maxNodes = null,
        mixed $strict = null,
        mixed $config = null,
        mixed $pool = null,
        mixed ...$named,
    ): void {
        $all = [$settings, $named, array_diff_key(get_defined_vars(), ['settings' => 0, 'named' => 0])];
        Defaults::configure($all);
    }

    /**
     * Sends this request's warnings to a PSR-3 logger.
     *
     * @param LoggerInterface|null $logger With null, they go to error_log() again.
     */
    public static function setLogger(?LoggerInterface $logger): void
    {
        Warnings::$logger = $logger;
    }

    /**
     * Draws an ID.
     *
     * @return positive-int Larger than every ID that this stream has issued.
     * @throws UniflakeException If the settings, the clock, the state file or the store cannot assure a unique ID.
     */
    public static function nextId(): int
    {
        return Defaults::$ffi?->uniflake_thread_try_next_id() ?: Defaults::waitForId();
    }

    /**
     * Draws increasing IDs.
     *
     * @param int $n How many, at most 1,000,000.
     * @return list<positive-int>
     * @throws UniflakeException As nextId() does, or if `$n` is out of range.
     */
    public static function nextIds(int $n): array
    {
        return Defaults::generator()->nextIds($n);
    }

    /**
     * Draws an ID that holds a value in the layout's field that is written with `@`, as in `@shard:6`.
     *
     * @param int $value What the field is to hold, such as a shard's number.
     * @return positive-int
     * @throws ConfigException If the layout has no such field.
     * @throws InvalidInputException If the value does not fit.
     * @throws UniflakeException As nextId() does.
     */
    public static function nextIdFor(int $value): int
    {
        return Defaults::$ffi?->uniflake_thread_try_next_id_for($value) ?: Defaults::generator()->nextIdFor($value);
    }

    /**
     * Draws increasing IDs that all hold one value, as for nextIdFor().
     *
     * @param int $value What the field is to hold.
     * @param int $n How many, at most 1,000,000.
     * @return list<positive-int>
     * @throws UniflakeException As nextIdFor() does, or if `$n` is out of range.
     */
    public static function nextIdsFor(int $value, int $n): array
    {
        return Defaults::generator()->nextIdsFor($value, $n);
    }

    /**
     * Draws an ID in decimal, which is safe in JSON.
     *
     * @return numeric-string
     * @throws UniflakeException As nextId() does.
     */
    public static function nextString(): string
    {
        return (string) self::nextId();
    }

    /**
     * Draws an ID as text.
     *
     * @return non-empty-string 13 characters that sort as the IDs do.
     * @throws UniflakeException As nextId() does.
     */
    public static function nextBase32(): string
    {
        return Defaults::generator()->nextBase32();
    }

    /**
     * Draws an ID in the format of PHP's uniqid().
     *
     * @param string $prefix Goes before the ID.
     * @param bool $moreEntropy Chooses the form of 23 characters over that of 13.
     * @return non-empty-string
     * @throws UniflakeException As nextId() does.
     */
    public static function uniqid(string $prefix = '', bool $moreEntropy = false): string
    {
        return Defaults::generator()->uniqid($prefix, $moreEntropy);
    }

    /**
     * What the default generator is doing, and how far its IDs are assured to be unique.
     *
     * @return array{layout: string, node: ?int, nodeSource: 'set'|'random'|'lease'|'none'|'fake',
     *     assurance: string, stateFile: string, nodeTable: ?string, leadMs: int, maxLeadMs: int, maxNodes: ?int,
     *     store: ?string, storeId: ?string, leaseEndMs: ?int, storeError: ?string, lastDate: string}
     * @throws UniflakeException If the settings are not valid, or the state file cannot be read.
     */
    public static function status(): array
    {
        return Defaults::generator()->status();
    }

    /**
     * Takes an ID apart.
     *
     * @param int|string|float $id An int, or decimal text. A float is refused.
     * @param Layout|string|null $layout By default, that of the default generator.
     * @return Decoded Its time, node, sequence and fields.
     * @throws InvalidInputException If it is not an ID, or is wider than the layout.
     * @throws ConfigException If the layout is not valid.
     */
    public static function decode(int|string|float $id, Layout|string|null $layout = null): Decoded
    {
        return new Decoded($id, Shifts::of($layout));
    }

    /**
     * The inverse of decode(). It makes no promise that the ID is unique: Backfill does.
     *
     * @param \DateTimeInterface|string $time Text must name its zone.
     * @param int|string|array<string, int> $node A number, or named parts such as ['datacenter' => 1, 'worker' => 2].
     *     A layout's `@` field is one of the parts.
     * @param int $sequence The ID's place within its tick.
     * @param Layout|string|null $layout By default, that of the default generator.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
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

    /**
     * Reads an ID in strict decimal.
     *
     * @param int|string|float $text An int, or decimal text. A float is refused.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws InvalidInputException If it is not an ID.
     */
    public static function parseId(int|string|float $text): int|string
    {
        return Convert::fromId(Convert::id($text));
    }

    /**
     * Writes an ID in Crockford's base32.
     *
     * @param int|string|float $id An int, or decimal text. A float is refused.
     * @return non-empty-string 13 characters that sort as the IDs do.
     * @throws InvalidInputException If it is not an ID.
     */
    public static function toBase32(int|string|float $id): string
    {
        return Native::text('to_base32', Convert::id($id));
    }

    /**
     * Reads what toBase32() wrote.
     *
     * @param string $text 13 characters, in either case.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws InvalidInputException If no ID is written that way.
     */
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
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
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

    /**
     * The smallest ID of the tick that holds a time: the lower bound of a range query.
     *
     * @param \DateTimeInterface|string $time Text must name its zone.
     * @param Layout|string|null $layout By default, that of the default generator.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws InvalidInputException If the time is malformed, or outside the layout's range.
     * @throws ConfigException If the layout is not valid.
     */
    public static function minIdAt(\DateTimeInterface|string $time, Layout|string|null $layout = null): int|string
    {
        return Shifts::of($layout)->idAt($time, false);
    }

    /**
     * The largest ID of the tick that holds a time: the upper bound of a range query.
     *
     * @param \DateTimeInterface|string $time Text must name its zone.
     * @param Layout|string|null $layout By default, that of the default generator.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws InvalidInputException If the time is malformed, or outside the layout's range.
     * @throws ConfigException If the layout is not valid.
     */
    public static function maxIdAt(\DateTimeInterface|string $time, Layout|string|null $layout = null): int|string
    {
        return Shifts::of($layout)->idAt($time, true);
    }

    /**
     * A random UUID.
     *
     * @return non-empty-string 36 characters, with hyphens.
     * @throws UniflakeException If the library cannot be loaded.
     */
    public static function uuid4(): string
    {
        return Native::text('uuid4');
    }

    /**
     * A UUID that starts with the time, and is larger than this process's last.
     *
     * @return non-empty-string 36 characters, with hyphens.
     * @throws UniflakeException If the library cannot be loaded.
     */
    public static function uuid7(): string
    {
        return Native::text('uuid7');
    }

    /**
     * A MongoDB ObjectId.
     *
     * @return non-empty-string 24 hex digits.
     * @throws UniflakeException If the library cannot be loaded.
     */
    public static function objectId(): string
    {
        return Native::text('object_id');
    }

    /**
     * Reads the time in an ID that is not a snowflake.
     *
     * @param string $text A UUIDv7, an ObjectId or a uniqid.
     * @return \DateTimeImmutable In UTC.
     * @throws InvalidInputException If it is none of those.
     */
    public static function timeOf(string $text): \DateTimeImmutable
    {
        return Convert::time(Native::integer('time_of', Convert::text($text)));
    }

    /**
     * Sets a new store up, once.
     *
     * @param string|false|null $store Its URL, or null for UNIFLAKE_STORE.
     * @param array{int, int}|string|null $nodes The first and last node that may be leased; by default all.
     * @param array<string, mixed> $settings The settings in one array, as for IdGenerator.
     * @param bool $ifMissing Leaves a store that is set up as it is. It is safe in every deploy.
     * @param Layout|string|false|null $layout A preset, or the text form. By default twitter.
     * @param int|string|false|null $storeTimeoutMs How long a call waits for the store.
     * @param string|false|null $config The settings file, or none when empty.
     * @param mixed ...$named Any other setting, by name.
     * @throws StoreException If the store cannot be reached, or is set up already.
     * @throws UniflakeException If an argument or a setting is not valid.
     */
    public static function initStore(
        #[\SensitiveParameter] string|false|null $store,
        array|string|null $nodes = null,
        #[\SensitiveParameter] array $settings = [],
        bool $ifMissing = false,
        mixed $layout = null,
        mixed $storeTimeoutMs = null,
        mixed $config = null,
        #[\SensitiveParameter] mixed ...$named,
    ): void {
        $all = [$settings, $named, compact('store', 'layout', 'storeTimeoutMs', 'config')];
        $function = $ifMissing ? 'init_store_if_missing' : 'init_store';
        $init = static fn (CData $given) => Native::call($function, $given, Convert::nodes($nodes));
        Settings::with($all, $init);
    }

    /**
     * Reopens a store that has lost data.
     *
     * @param string|false|null $store Its URL, or null for UNIFLAKE_STORE.
     * @param array{int, int}|string|null $nodes The first and last node that may be leased; by default all.
     * @param array<string, mixed> $settings The settings in one array, as for IdGenerator.
     * @param Layout|string|false|null $layout A preset, or the text form. By default twitter.
     * @param int|string|false|null $storeTimeoutMs How long a call waits for the store.
     * @param string|false|null $config The settings file, or none when empty.
     * @param mixed ...$named Any other setting, by name.
     * @return \DateTimeImmutable The time from which it leases again.
     * @throws StoreException If the store cannot be reached, or refuses.
     * @throws UniflakeException If an argument or a setting is not valid.
     */
    public static function recoverStore(
        #[\SensitiveParameter] string|false|null $store,
        array|string|null $nodes = null,
        #[\SensitiveParameter] array $settings = [],
        mixed $layout = null,
        mixed $storeTimeoutMs = null,
        mixed $config = null,
        #[\SensitiveParameter] mixed ...$named,
    ): \DateTimeImmutable {
        $all = [$settings, $named, compact('store', 'layout', 'storeTimeoutMs', 'config')];
        $recover = static fn (CData $given) => Native::out('int64_t', 'recover_store', $given, Convert::nodes($nodes));
        return Convert::time(Settings::with($all, $recover)->cdata * 1000);
    }

    /**
     * The SQL that creates a store's tables.
     *
     * @param string $store "mysql", "postgres" or a URL.
     * @return string The statements.
     * @throws UniflakeException If that is not an SQL store.
     */
    public static function storeDdl(#[\SensitiveParameter] string $store): string
    {
        return Native::string('store_ddl', Convert::text($store));
    }

    /**
     * Sets a counter up, once.
     *
     * @param string|list<string>|false|null $store One URL, several, or null for UNIFLAKE_STORE.
     * @param string $name The counter's name.
     * @param int $start Its first number.
     * @param int $block How many numbers a machine takes at a time, in the mode `block`.
     * @param 'block'|'ticket'|'incr' $mode How the store counts.
     * @param array<string, mixed> $settings The settings in one array, as for IdGenerator.
     * @param bool $ifMissing Leaves a counter that exists as it is. For development and CI: it would hide a loss.
     * @param int|string|false|null $storeTimeoutMs How long a call waits for the store.
     * @param string|false|null $config The settings file, or none when empty.
     * @param mixed ...$named Any other setting, by name.
     * @throws StoreException If the store cannot be reached, or has the counter already.
     * @throws UniflakeException If an argument or a setting is not valid.
     */
    public static function createCounter(
        #[\SensitiveParameter] string|array|false|null $store,
        string $name,
        int $start = 1,
        int $block = 1000,
        string $mode = 'block',
        #[\SensitiveParameter] array $settings = [],
        bool $ifMissing = false,
        mixed $storeTimeoutMs = null,
        mixed $config = null,
        #[\SensitiveParameter] mixed ...$named,
    ): void {
        $all = [$settings, $named, compact('store', 'storeTimeoutMs', 'config')];
        Settings::with($all, static fn (CData $given) => Native::call(
            $ifMissing ? 'create_counter_if_missing' : 'create_counter',
            $given,
            Convert::text($name),
            Convert::text($mode),
            Convert::unsigned('start', $start),
            Convert::unsigned('block', $block),
        ));
    }
}
