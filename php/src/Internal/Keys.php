<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use Uniflake\InvalidInputException;
use Uniflake\PublicIds;

/**
 * Reads a database's key from untrusted input, for the frameworks' integrations.
 *
 * @internal
 */
final class Keys
{
    /**
     * @param PublicIds|null $public If given, only its texts are keys.
     * @return int|null Null for anything but an ID that fits a signed BIGINT. A float is never one.
     */
    public static function parse(mixed $value, ?PublicIds $public = null): ?int
    {
        if (!\is_string($value)) {
            return \is_int($value) && $value >= 0 && $public === null ? $value : null;
        }
        try {
            $key = $public?->decode($value) ?? Native::integer('parse_key', Convert::text($value));
        } catch (InvalidInputException) {
            return null;
        }
        return \is_int($key) ? $key : null;
    }
}
