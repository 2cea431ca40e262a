<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * What a DailyCounter does. Depend on this where a test is to put a mock in its place.
 */
interface DailyCounterInterface
{
    /**
     * Draws a number. Each is a trip to the store.
     *
     * @return string The next number of the day.
     * @throws StoreException If the store cannot be reached, or has no such counter.
     * @throws UniflakeException For any other failure.
     */
    public function nextString(): string;
}
