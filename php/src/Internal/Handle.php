<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use FFI\CData;

/**
 * Owns one of the library's objects, such as a generator.
 *
 * @internal
 */
final class Handle
{
    public readonly CData $pointer;
    private ?self $heir = null;
    private bool $isHeir = false;

    public function __construct(
        private readonly string $type,
        string $function,
        #[\SensitiveParameter] mixed ...$arguments,
    ) {
        $this->pointer = Native::out("uniflake_$type *", $function, ...$arguments);
    }

    /**
     * Opens an object whose constructor in the library takes settings, and then `$arguments`.
     *
     * @param array<mixed> $settings As Settings::with() takes them.
     */
    public static function open(string $type, #[\SensitiveParameter] array $settings, string ...$arguments): self
    {
        $open = static fn (CData $given) => new self($type, "{$type}_new", $given, ...$arguments);
        return Settings::with($settings, $open);
    }

    /**
     * When a request ends, PHP runs the destructors of live objects from the oldest on, and one of
     * the application's may still want an ID. So the freeing is left to a new object, the heir, whose
     * destructor then runs last. At any other time the heir is destroyed at once, along with this object.
     */
    public function __destruct()
    {
        if (!$this->isHeir) {
            $this->heir = clone $this;
            $this->heir->isHeir = true;
            return;
        }
        Native::ffi()->{"uniflake_{$this->type}_free"}($this->pointer);
        FFI::memset(FFI::addr($this->pointer), 0, PHP_INT_SIZE);
    }
}
