<?php

declare(strict_types=1);

namespace Uniflake;

use FFI\CData;
use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;
use Uniflake\Internal\Settings;

/**
 * Unique IDs that carry past times, for rows that are older than their IDs.
 */
final class Backfill
{
    private readonly Handle $handle;

    /**
     * `node` must be given here, and be one that has never issued live IDs. This may call the store.
     *
     * @param array<string, mixed> $settings As for IdGenerator.
     * @param string|false|null $store Stands apart because a stack trace shows what a variadic takes by name.
     * @param mixed ...$named Settings as named arguments, such as `node: 1023`.
     * @throws UniflakeException config without a node, node_conflict if it is live or in a pool.
     */
    public function __construct(
        #[\SensitiveParameter] array $settings = [],
        #[\SensitiveParameter] string|false|null $store = null,
        mixed ...$named,
    ) {
        $this->handle = Settings::with(
            [$settings, $named, 'store' => $store],
            static fn (CData $given) => new Handle('backfill', 'backfill_new', $given),
        );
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
     * @throws UniflakeException invalid_input for a time that is before the layout's epoch, in the future, or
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
