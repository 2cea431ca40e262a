<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * A setting is malformed, or at odds with another or with a running process.
 */
final class ConfigException extends UniflakeException
{
    public function __construct(string $message, ?\Throwable $previous = null)
    {
        parent::__construct('config', $message, $previous);
    }
}
