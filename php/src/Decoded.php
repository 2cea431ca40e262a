<?php

declare(strict_types=1);

namespace Uniflake;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Native;

/**
 * What an ID says under a layout.
 */
final class Decoded
{
    /** In decimal if it is above PHP_INT_MAX. */
    public readonly int|string $id;
    public readonly int $unixMs;
    public readonly \DateTimeImmutable $time;
    public readonly int $node;
    public readonly int $sequence;
    /** @var array<string, int> Every field below the time, by name, without any `@`. */
    public readonly array $fields;

    /** @internal Use Uniflake::decode(). */
    public function __construct(mixed $id, string $layout)
    {
        $bits = Convert::id($id);
        $this->id = Convert::fromId($bits);
        ['unixMs' => $this->unixMs, 'node' => $this->node, 'sequence' => $this->sequence, 'fields' => $this->fields]
            = Native::json('decode_json', $bits, $layout);
        $this->time = Convert::time($this->unixMs * 1000);
    }
}
