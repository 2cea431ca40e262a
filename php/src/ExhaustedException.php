<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * A layout, counter or pool of nodes has run out.
 */
final class ExhaustedException extends UniflakeException
{
    public function __construct(string $message, ?\Throwable $previous = null)
    {
        parent::__construct('exhausted', $message, $previous);
    }
}
