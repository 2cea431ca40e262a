<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * A bug in uniflake.
 */
final class InternalException extends UniflakeException
{
    public function __construct(string $message, ?\Throwable $previous = null)
    {
        parent::__construct('internal', $message, $previous);
    }
}
