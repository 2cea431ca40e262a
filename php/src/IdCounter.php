<?php

declare(strict_types=1);

namespace Uniflake;

use FFI\CData;
use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;
use Uniflake\Internal\Settings;

/**
 * Small increasing integers from a database. Cheap to make for each request.
 */
final class IdCounter implements IdCounterInterface
{
    private readonly Handle $handle;

    /**
     * @param string|list<string>|false|null $store One URL, several, or null for UNIFLAKE_STORE.
     * @param string $mode block, ticket or incr
     * @param mixed ...$settings stateDir, storeTimeoutMs and config
     */
    public function __construct(
        #[\SensitiveParameter] string|array|false|null $store,
        string $name,
        string $mode = 'block',
        #[\SensitiveParameter] mixed ...$settings,
    ) {
        $open = static fn (CData $given)
            => new Handle('counter', 'counter_new', $given, Convert::text($name), Convert::text($mode));
        $this->handle = Settings::with([$settings, 'store' => $store], $open);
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
