<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * Any failure. Each kind has a subclass. The message names the cause and the fix.
 */
class UniflakeException extends \RuntimeException
{
    /**
     * @param string $kind invalid_input, config, clock, state, node_conflict, store, exhausted or internal
     * @param ?string $reason Which case of a store error this is, where known. See StoreException
     */
    public function __construct(
        public readonly string $kind,
        string $message,
        ?\Throwable $previous = null,
        public readonly ?string $reason = null,
    ) {
        parent::__construct($message, 0, $previous);
    }
}
