<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * The clock is too far off to work with.
 */
final class ClockException extends UniflakeException
{
    public function __construct(string $message, ?\Throwable $previous = null)
    {
        parent::__construct('clock', $message, $previous);
    }
}
