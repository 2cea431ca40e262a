<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * This node is in use through another state file on this machine.
 */
final class NodeConflictException extends UniflakeException
{
    public function __construct(string $message, ?\Throwable $previous = null)
    {
        parent::__construct('node_conflict', $message, $previous);
    }
}
