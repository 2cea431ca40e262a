<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * The state directory or file cannot be used.
 */
final class StateException extends UniflakeException
{
    public function __construct(string $message, ?\Throwable $previous = null)
    {
        parent::__construct('state', $message, $previous);
    }
}
