<?php

declare(strict_types=1);

namespace Uniflake;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;
use Uniflake\Internal\Shifts;

/**
 * A source of snowflake IDs with its own settings. Cheap to make for each request.
 */
final class IdGenerator implements IdGeneratorInterface
{
    private readonly Handle $handle;

    /**
     * Takes the settings as named arguments, or in one array. Null means that one is not given. So
     * does false, which getenv() returns for a variable that is not set, except for `strict`.
     *
     * The library checks their types. They are declared `mixed` so that PHP does not convert them first.
     *
     * @param array{ layout?: Layout|string, node?: int|string|array<string, int>, store?: string,
     *     stateDir?: string, maxLeadMs?: int, leaseMs?: int, storeTimeoutMs?: int, maxSkewMs?: int,
     *     after?: int|string, maxNodes?: int, strict?: bool, config?: string,
     *     pool?: string|array{int, int} }|array<string, mixed> $settings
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
    public function __construct(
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
    ) {
        $all = [$settings, $named, array_diff_key(get_defined_vars(), ['settings' => 0, 'named' => 0])];
        $this->handle = Handle::open('generator', $all);
    }

    /** @inheritDoc */
    public function nextId(): int
    {
        return Native::ffi()->uniflake_generator_try_next_id($this->handle->pointer)
            ?: Native::waiting(fn () => Native::integer('generator_next_id', $this->handle->pointer));
    }

    /** @inheritDoc */
    public function nextIds(int $n): array
    {
        return Native::ids('generator_next_ids', $this->handle->pointer, $n);
    }

    /** @inheritDoc */
    public function nextIdFor(int $value): int
    {
        return Native::ffi()->uniflake_generator_try_next_id_for($this->handle->pointer, $value) ?: Native::waiting(
            fn () => Native::integer('generator_next_id_for', $this->handle->pointer, Convert::value($value)),
        );
    }

    /** @inheritDoc */
    public function nextIdsFor(int $value, int $n): array
    {
        return Native::ids('generator_next_ids_for', $this->handle->pointer, $n, Convert::value($value));
    }

    /** @inheritDoc */
    public function nextString(): string
    {
        return (string) $this->nextId();
    }

    /** @inheritDoc */
    public function nextBase32(): string
    {
        return Native::text('to_base32', $this->nextId());
    }

    /** @inheritDoc */
    public function uniqid(string $prefix = '', bool $moreEntropy = false): string
    {
        return $prefix . Native::uniqid($this->handle->pointer, $moreEntropy);
    }

    /**
     * Takes an ID apart under this generator's layout.
     *
     * @param int|string|float $id An int, or decimal text. A float is refused.
     * @return Decoded Its time, node, sequence and fields.
     * @throws InvalidInputException If it is not an ID, or is wider than the layout.
     */
    public function decode(int|string|float $id): Decoded
    {
        return new Decoded($id, Shifts::of($this->layoutText()));
    }

    /**
     * @return Layout The layout of its IDs.
     * @throws ConfigException If the layout is not valid.
     */
    public function layout(): Layout
    {
        return new Layout($this->layoutText());
    }

    /**
     * What this generator is doing, and how far its IDs are assured to be unique.
     *
     * @return array{layout: string, node: ?int, nodeSource: 'set'|'random'|'lease'|'none'|'fake',
     *     assurance: string, stateFile: string, nodeTable: ?string, leadMs: int, maxLeadMs: int, maxNodes: ?int,
     *     store: ?string, storeId: ?string, leaseEndMs: ?int, storeError: ?string, lastDate: string}
     * @throws UniflakeException If the settings are not valid, or the state file cannot be read.
     */
    public function status(): array
    {
        return Native::waiting(fn () => Native::json('generator_status', $this->handle->pointer));
    }

    /**
     * A key for MySQL or MariaDB, which leaves the numbers after it to rows that AUTO_INCREMENT numbers.
     *
     * @internal
     */
    public function nextSpacedString(): string
    {
        return (string) Native::waiting(fn () => Native::integer('generator_next_spaced_id', $this->handle->pointer));
    }

    /** @internal */
    public function layoutText(): string
    {
        return Native::string('generator_layout', $this->handle->pointer);
    }

    /** @internal */
    public static function ofThread(): self
    {
        $generator = (new \ReflectionClass(self::class))->newInstanceWithoutConstructor();
        $generator->handle = new Handle('generator', 'thread_generator');
        return $generator;
    }
}
