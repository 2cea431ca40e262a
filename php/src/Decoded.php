<?php

declare(strict_types=1);

namespace Uniflake;

use Uniflake\Internal\Convert;
use Uniflake\Internal\Native;
use Uniflake\Internal\Shifts;

/**
 * What an ID says under a layout.
 */
final class Decoded implements \JsonSerializable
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
    public function __construct(int|string|float $id, Shifts $layout)
    {
        $bits = \is_int($id) && $id >= 0 ? $id : Convert::id($id);
        if ($bits < $layout->minId || $bits > $layout->maxId) {
            ['unixMs' => $unixMs, 'node' => $node, 'fields' => $fields]
                = Native::json('decode_json', $bits, $layout->text);
            $this->id = Convert::fromId($bits);
        } else {
            $unixMs = $layout->epochMs + ($bits >> $layout->timeShift) * $layout->tickMs;
            $node = 0;
            $fields = [];
            foreach ($layout->parts as [$name, $shift, $mask, $weight]) {
                $node += $weight * ($fields[$name] = $bits >> $shift & $mask);
            }
            $this->id = $bits;
        }
        $this->unixMs = $unixMs;
        $this->time = Convert::time($unixMs * 1000);
        $this->node = $node;
        $this->sequence = $fields['sequence'];
        $this->fields = $fields;
    }

    /**
     * The properties for json_encode(). The ID is a string, because JavaScript would round a number.
     *
     * @return array{id: string, unixMs: int, time: \DateTimeImmutable, node: int, sequence: int,
     *     fields: array<string, int>}
     */
    public function jsonSerialize(): array
    {
        return ['id' => (string) $this->id] + get_object_vars($this);
    }
}
