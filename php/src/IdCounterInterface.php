<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * What an IdCounter does. Depend on this where a test is to put a mock in its place.
 */
interface IdCounterInterface
{
    /**
     * Draws a number.
     *
     * @return int One that this counter has never given.
     * @throws StoreException If the store cannot be reached, or has no such counter.
     * @throws UniflakeException For any other failure.
     */
    public function nextId(): int;

    /**
     * Draws several numbers.
     *
     * @param int $n How many: at most 1,000,000, or 1,000 from a ticket table.
     * @return list<int>
     * @throws UniflakeException As nextId() does, or if `$n` is out of range.
     */
    public function nextIds(int $n): array;
}
