<?php

declare(strict_types=1);

namespace Uniflake;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;

/**
 * Short order numbers such as 261226-00042-3: the date, the day's count and a check digit.
 */
final class DailyCounter implements DailyCounterInterface
{
    private readonly Handle $handle;

    /**
     * Opens a counter that Uniflake::createCounter() has set up.
     *
     * @param string|list<string>|false|null $store A URL, or null for UNIFLAKE_STORE.
     * @param string $name The counter's name.
     * @param \DateTimeZone|string $tz The zone whose midnight starts a day.
     * @param string|false|null $stateDir The directory of the state files.
     * @param int|string|false|null $storeTimeoutMs How long a call waits for the store.
     * @param string|false|null $config The settings file, or none when empty.
     * @param mixed ...$settings Settings under their snake_case names, such as `state_dir:`.
     * @throws UniflakeException If the name, the zone or a setting is not valid.
     */
    public function __construct(
        #[\SensitiveParameter] string|array|false|null $store,
        string $name,
        \DateTimeZone|string $tz = 'UTC',
        mixed $stateDir = null,
        mixed $storeTimeoutMs = null,
        mixed $config = null,
        #[\SensitiveParameter] mixed ...$settings,
    ) {
        $all = [$settings, compact('store', 'stateDir', 'storeTimeoutMs', 'config')];
        $this->handle = Handle::open('daily_counter', $all, Convert::text($name), Convert::zone($tz));
    }

    /** @inheritDoc */
    public function nextString(): string
    {
        return Native::waiting(fn () => Native::text('daily_counter_next_string', $this->handle->pointer));
    }

    /**
     * Checks a number that someone has typed.
     *
     * @param string $text Hyphens and spaces are ignored.
     * @return string The number as it was issued.
     * @throws InvalidInputException If it is malformed, or its check digit is wrong.
     */
    public static function parse(string $text): string
    {
        return Native::text('daily_counter_parse', Convert::text($text));
    }
}
