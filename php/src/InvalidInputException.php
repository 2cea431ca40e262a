<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * An argument is malformed or out of range.
 */
final class InvalidInputException extends UniflakeException
{
    public function __construct(string $message, ?\Throwable $previous = null)
    {
        parent::__construct('invalid_input', $message, $previous);
    }
}
