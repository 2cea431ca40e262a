<?php

declare(strict_types=1);

namespace Uniflake;

use FFI;
use FFI\CData;
use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;

/**
 * Writes IDs as a prefix, "_" and 17 characters that reveal neither time nor volume.
 */
final class PublicIds
{
    public readonly string $prefix;
    private readonly Handle $handle;

    /**
     * @param string $prefix Names the type of thing, such as "ord".
     * @param list<string>|string $keys Each is 32, 48 or 64 hex digits, or else 16, 24 or 32 raw bytes. The last
     *     encodes and all of them decode, so only ever append one. A key that is not in a list is refused.
     * @throws InvalidInputException If the prefix or a key is not valid.
     */
    public function __construct(string $prefix, #[\SensitiveParameter] array|string $keys)
    {
        if (!is_array($keys) || !array_is_list($keys)) {
            throw new InvalidInputException('keys must be a list, even of one key: [$key]');
        }
        // The pointers do not own the copies, which this variable keeps alive until the call is over.
        $copies = [];
        foreach ($keys as $key) {
            if (!is_string($key)) {
                throw new InvalidInputException('a key is text or bytes, not ' . get_debug_type($key));
            }
            $copies[] = Convert::cString(Native::ffi(), $key);
        }
        $pointers = Native::arrayOf('char *', array_map(static fn (CData $copy) => FFI::addr($copy[0]), $copies));
        $sizes = Native::arrayOf('size_t', array_map(strlen(...), $keys));
        $prefix = Convert::text($prefix);
        $this->handle = new Handle('public_ids', 'public_ids_new', $prefix, $pointers, $sizes, count($keys));
        $this->prefix = Native::text('public_ids_prefix', $this->handle->pointer);
    }

    /**
     * Writes an ID with the last key.
     *
     * @param int|string|float $id A float is refused.
     * @return string Its public text.
     * @throws InvalidInputException If it is not an ID.
     */
    public function encode(int|string|float $id): string
    {
        return Native::text('public_ids_encode', $this->handle->pointer, Convert::id($id));
    }

    /**
     * Reads what encode() wrote with any of the keys.
     *
     * @param string $text A public text.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws InvalidInputException For a typo, another prefix or another key.
     */
    public function decode(string $text): int|string
    {
        return Convert::fromId(Native::integer('public_ids_decode', $this->handle->pointer, Convert::text($text)));
    }
}
