<?php

declare(strict_types=1);

namespace Uniflake\Testing;

use Carbon\Carbon;
use Carbon\CarbonImmutable;
use PHPUnit\Framework\Attributes\After;
use Symfony\Component\Clock\Clock;
use Uniflake\UniflakeException;

/**
 * For a PHPUnit test case: `$this->fakeIds()` gives fake IDs until the test ends.
 */
trait FakesIds
{
    private int $idFakeCount = 0;

    /**
     * Has every generator and counter give the same IDs in every run.
     *
     * @param bool $followClock Gives IDs Carbon's test time if one is set, or else the time of Symfony's Clock
     *     if that is installed, or else the real time.
     * @param (callable(): \DateTimeInterface)|\Psr\Clock\ClockInterface|null $clock A clock to follow instead.
     * @throws UniflakeException As FakeIds::start() does.
     */
    protected function fakeIds(bool $followClock = false, callable|object|null $clock = null): void
    {
        FakeIds::start($clock ?? ($followClock ? self::nowForFakeIds(...) : null));
        ++$this->idFakeCount;
    }

    /**
     * PHPUnit 9 reads the annotation, and later versions read the attribute.
     *
     * @after
     */
    #[After]
    protected function stopFakingIds(): void
    {
        for (; $this->idFakeCount > 0; --$this->idFakeCount) {
            FakeIds::stop();
        }
    }

    private static function nowForFakeIds(): \DateTimeInterface
    {
        return match (true) {
            class_exists(Carbon::class) && Carbon::hasTestNow() => Carbon::now(),
            class_exists(CarbonImmutable::class) && CarbonImmutable::hasTestNow() => CarbonImmutable::now(),
            class_exists(Clock::class) => Clock::get()->now(),
            default => new \DateTimeImmutable(),
        };
    }
}
