<?php

declare(strict_types=1);

namespace Uniflake\Testing;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Native;
use Uniflake\InvalidInputException;
use Uniflake\UniflakeException;

/**
 * Has every generator and counter give the same IDs in every run, with no state file, store or node.
 * Under PHPUnit, use the trait FakesIds, which stops by itself.
 */
final class FakeIds
{
    /** @var list<\Closure|null> The clock of each fake that is on, with the innermost last. */
    private static array $clocks = [];

    private function __construct()
    {
    }

    /**
     * Turns fake IDs on, until stop() has been called as often as this, or the request ends.
     *
     * @param (callable(): \DateTimeInterface)|\Psr\Clock\ClockInterface|null $clock Is asked for the time of each ID.
     *     Without one, IDs carry the first moment of 2026.
     * @throws InvalidInputException If the clock cannot be called, and has no now().
     * @throws UniflakeException If the library cannot be loaded.
     */
    public static function start(callable|object|null $clock = null): void
    {
        $now = match (true) {
            $clock === null => null,
            is_callable($clock) => $clock(...),
            // A date is no clock, though Carbon's has a static now().
            method_exists($clock, 'now') && !$clock instanceof \DateTimeInterface => $clock->now(...),
            default => throw new InvalidInputException(
                'the clock must be a closure or a PSR-20 clock, not ' . get_debug_type($clock),
            ),
        };
        Native::call('begin_fake');
        self::$clocks[] = $now;
        Native::$setFakeTime = self::setTime(...);
    }

    /** Undoes one start(). It does nothing if IDs are not fake. */
    public static function stop(): void
    {
        if (self::$clocks === []) {
            return;
        }
        array_pop(self::$clocks);
        Native::call('end_fake');
        if (self::$clocks === []) {
            Native::$setFakeTime = null;
        }
    }

    private static function setTime(): void
    {
        $now = end(self::$clocks);
        Native::call('set_fake_time', $now ? Native::arrayOf('int64_t', [Convert::unixMs($now())]) : null);
    }
}
