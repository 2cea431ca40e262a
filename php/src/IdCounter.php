<?php

declare(strict_types=1);

namespace Uniflake;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;

/**
 * Small increasing integers from a database. Cheap to make for each request.
 */
final class IdCounter implements IdCounterInterface
{
    private readonly Handle $handle;

    /**
     * Opens a counter that Uniflake::createCounter() has set up.
     *
     * @param string|list<string>|false|null $store One URL, several, or null for UNIFLAKE_STORE.
     * @param string $name The counter's name.
     * @param 'block'|'ticket'|'incr' $mode How the store counts.
     * @param string|false|null $stateDir The directory of the state files.
     * @param int|string|false|null $storeTimeoutMs How long a call waits for the store.
     * @param string|false|null $config The settings file, or none when empty.
     * @param mixed ...$settings Settings under their snake_case names, such as `state_dir:`.
     * @throws UniflakeException If the name, the mode or a setting is not valid.
     */
    public function __construct(
        #[\SensitiveParameter] string|array|false|null $store,
        string $name,
        string $mode = 'block',
        mixed $stateDir = null,
        mixed $storeTimeoutMs = null,
        mixed $config = null,
        #[\SensitiveParameter] mixed ...$settings,
    ) {
        $all = [$settings, compact('store', 'stateDir', 'storeTimeoutMs', 'config')];
        $this->handle = Handle::open('counter', $all, Convert::text($name), Convert::text($mode));
    }

    /** @inheritDoc */
    public function nextId(): int
    {
        return Native::ffi()->uniflake_counter_try_next_id($this->handle->pointer)
            ?: Native::waiting(fn () => Native::integer('counter_next_id', $this->handle->pointer));
    }

    /** @inheritDoc */
    public function nextIds(int $n): array
    {
        return Native::ids('counter_next_ids', $this->handle->pointer, $n);
    }
}
