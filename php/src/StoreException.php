<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * The store cannot be reached, is not set up, or refused the request.
 */
final class StoreException extends UniflakeException
{
    /** @param ?string $reason Which case this is, where known: exists, missing, unreachable or recovering */
    public function __construct(string $message, ?\Throwable $previous = null, ?string $reason = null)
    {
        parent::__construct('store', $message, $previous, $reason);
    }
}
