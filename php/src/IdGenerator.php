<?php

declare(strict_types=1);

namespace Uniflake;

use FFI\CData;
use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;
use Uniflake\Internal\Settings;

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
     * @param array{ layout?: Layout|string, node?: int|string|array<string, int>, store?: string,
     *     stateDir?: string, maxLeadMs?: int, leaseMs?: int, storeTimeoutMs?: int, maxSkewMs?: int,
     *     after?: int|string, maxNodes?: int, strict?: bool, config?: string } $settings
     * @param string|false|null $store Stands apart because a stack trace shows what a variadic takes by name.
     */
    public function __construct(
        #[\SensitiveParameter] array $settings = [],
        #[\SensitiveParameter] string|false|null $store = null,
        mixed ...$named,
    ) {
        $this->handle = Settings::with(
            [$settings, $named, 'store' => $store],
            static fn (CData $given) => new Handle('generator', 'generator_new', $given),
        );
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

    /** Takes an ID apart under this generator's layout. A float is refused. */
    public function decode(int|string|float $id): Decoded
    {
        return new Decoded($id, $this->layoutText());
    }

    public function layout(): Layout
    {
        return new Layout($this->layoutText());
    }

    /**
     * @return array{layout: string, node: ?int, nodeSource: string, assurance: string, stateFile: string,
     *     leadMs: int, maxLeadMs: int, maxNodes: ?int, store: ?string, storeId: ?string, leaseEndMs: ?int,
     *     storeError: ?string, lastDate: string}
     */
    public function status(): array
    {
        return Native::waiting(fn () => Native::json('generator_status', $this->handle->pointer));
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
