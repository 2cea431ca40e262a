<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use FFI;
use Psr\Log\LoggerInterface;

/**
 * Ties the library, which lasts as long as the process, to the request: logs its warnings, and has
 * it release its nodes when the request ends.
 *
 * An instance is the hook for that end. As a shutdown function it runs even after a fatal error, and
 * its destructor covers an ID that is drawn once the shutdown functions are over.
 *
 * @internal
 */
final class Request
{
    public static ?LoggerInterface $logger = null;

    private static ?self $hook = null;

    /** Follows every call that may have opened a state file or reached a store, even a failed one. */
    public static function afterCall(FFI $ffi): void
    {
        if (self::$hook === null) {
            \register_shutdown_function(self::$hook = new self());
        }
        while (($warning = $ffi->uniflake_take_warning()) !== null) {
            self::log($warning);
        }
    }

    /** Code that runs later still can draw IDs, and then sets another hook. */
    public function __invoke(): void
    {
        self::$hook = null;
        Native::basic()->uniflake_release_claims();
    }

    public function __destruct()
    {
        $this();
    }

    private static function log(string $warning): void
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
