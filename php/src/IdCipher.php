<?php

declare(strict_types=1);

namespace Uniflake;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Handle;
use Uniflake\Internal\Native;

/**
 * Maps IDs one-to-one onto others of the same width, which reveal neither time nor volume.
 */
final class IdCipher
{
    private readonly Handle $handle;

    /**
     * @param string $key 16, 24 or 32 raw bytes, such as hex2bin() gives.
     * @param string $tweak Gives one key another mapping, say for each table.
     * @param int $bits The width of the IDs and of the results, from 20 to 64.
     * @throws InvalidInputException If the key, the tweak or the width is not valid.
     */
    public function __construct(#[\SensitiveParameter] string $key, string $tweak = '', int $bits = 63)
    {
        $bits = Convert::bits($bits);
        $this->handle = new Handle('cipher', 'cipher_new', $key, strlen($key), $tweak, strlen($tweak), $bits);
    }

    /**
     * A cipher whose key is written in hex, as in an environment variable.
     *
     * @param string $key 32, 48 or 64 hex digits.
     * @param string $tweak Gives one key another mapping, say for each table.
     * @param int $bits The width of the IDs and of the results, from 20 to 64.
     * @return self The same cipher as the constructor makes from the key's bytes.
     * @throws InvalidInputException If the key, the tweak or the width is not valid.
     */
    public static function fromHex(#[\SensitiveParameter] string $key, string $tweak = '', int $bits = 63): self
    {
        $bits = Convert::bits($bits);
        $cipher = (new \ReflectionClass(self::class))->newInstanceWithoutConstructor();
        $cipher->handle = new Handle('cipher', 'cipher_from_hex', Convert::text($key), $tweak, strlen($tweak), $bits);
        return $cipher;
    }

    /**
     * Maps an ID onto the one to show.
     *
     * @param int|string|float $id An int, or decimal text. A float is refused.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws InvalidInputException If it is not an ID, or is wider than the cipher.
     */
    public function encrypt(int|string|float $id): int|string
    {
        return Convert::fromId(Native::integer('cipher_encrypt', $this->handle->pointer, Convert::id($id)));
    }

    /**
     * Undoes encrypt().
     *
     * @param int|string|float $id An int, or decimal text. A float is refused.
     * @return int|numeric-string The ID, in decimal if it is above PHP_INT_MAX.
     * @throws InvalidInputException If it is not an ID, or is wider than the cipher.
     */
    public function decrypt(int|string|float $id): int|string
    {
        return Convert::fromId(Native::integer('cipher_decrypt', $this->handle->pointer, Convert::id($id)));
    }
}
