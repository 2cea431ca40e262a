<?php

declare(strict_types=1);

namespace Uniflake;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;

/**
 * Unique IDs that carry past times, for rows that are older than their IDs.
 */
final class Backfill
{
    private readonly Handle $handle;

    /**
     * `node` must be given here, and be one that has never issued live IDs. This may call the store.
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
     * @throws ConfigException If there is no node, or a setting is not valid.
     * @throws NodeConflictException If the node is live or in a pool.
     * @throws UniflakeException If the state file or the store cannot be used.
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
        $this->handle = Handle::open('backfill', $all);
    }

    /**
     * An ID for one row, as for idsAt().
     *
     * @param \DateTimeInterface|string $time Text must name its zone.
     * @param int|null $value For a layout with an `@` field, what that is to hold.
     * @return int The ID.
     * @throws UniflakeException As idsAt() does.
     */
    public function idAt(\DateTimeInterface|string $time, ?int $value = null): int
    {
        return $this->idsAt([$time], $value === null ? null : [$value])[0];
    }

    /**
     * An ID for each of at most 1,000,000 times, which may be in any order.
     *
     * @param array<\DateTimeInterface|string> $times Text must name its zone.
     * @param array<int|string>|null $values For a layout with an `@` field, one for each time, in the same order.
     * @return list<int> In the order of the times.
     * @throws InvalidInputException For a time that is before the layout's epoch, in the future, or
     *     before the second that an earlier call reached.
     */
    public function idsAt(array $times, ?array $values = null): array
    {
        $count = count($times);
        $unixMs = Native::arrayOf('int64_t', array_map(Convert::unixMs(...), $times));
        if ($values === null) {
            return Native::ids('backfill_ids_at', $this->handle->pointer, $count, $unixMs);
        }
        // C takes one count for both arrays.
        if (count($values) !== $count) {
            $message = "there are $count times and " . count($values) . ' values; give one value for each time';
            throw new InvalidInputException($message);
        }
        $numbers = Native::arrayOf('uint64_t', array_map(Convert::value(...), $values));
        return Native::ids('backfill_ids_at_for', $this->handle->pointer, $count, $unixMs, $numbers);
    }

    /** @return Layout The layout of its IDs. */
    public function layout(): Layout
    {
        return new Layout(Native::string('backfill_layout', $this->handle->pointer));
    }
}
