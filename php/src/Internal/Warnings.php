<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use Psr\Log\LoggerInterface;

/**
 * Passes the library's warnings to the request's logger.
 *
 * @internal
 */
final class Warnings
{
    public static ?LoggerInterface $logger = null;

    /** Follows every call that may have opened a state file or reached a store, even a failed one. */
    public static function flush(FFI $ffi): void
    {
        while (($warning = $ffi->uniflake_take_warning()) !== null) {
            self::log($warning);
        }
    }

    public static function log(string $warning): void
    {
        try {
            if (self::$logger !== null) {
                self::$logger->warning("uniflake: $warning");
                return;
            }
        } catch (\Exception) {
            // A log file that cannot be opened must not cost the caller an ID.
        }
        error_log("uniflake: $warning");
    }
}
