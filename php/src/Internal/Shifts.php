<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use Uniflake\Layout;

/**
 * A layout's shifts and masks, as the library gives them. They are kept for the request, because
 * one call to the library costs more than decoding does. What they do not cover, such as an ID
 * above PHP_INT_MAX or any error, is left to the library.
 *
 * @internal
 */
final class Shifts
{
    /** Bounds the memory of a worker whose layouts come from its input. */
    private const MAX_KEPT = 64;

    /** @var array<string, self> */
    private static array $byText = [];

    public readonly int $epochMs;
    public readonly int $tickMs;
    public readonly int $timeShift;
    public readonly int $minId;
    public readonly int $maxId;
    public readonly int $lastUnixMs;
    /** @var list<array{string, int, int, int}> Each field's name, shift, mask, and weight in the node's number. */
    public readonly array $parts;

    private function __construct(public readonly string $text)
    {
        [
            'epochMs' => $this->epochMs,
            'tickMs' => $this->tickMs,
            'timeShift' => $this->timeShift,
            'minId' => $this->minId,
            'maxId' => $this->maxId,
            'lastUnixMs' => $this->lastUnixMs,
            'parts' => $this->parts,
        ] = Native::json('layout_shifts', Convert::text($text));
    }

    /** Null means the default generator's layout. */
    public static function of(Layout|string|null $layout): self
    {
        $text = (string) ($layout ?? Defaults::layout(null));
        return self::$byText[$text] ?? self::keep($text);
    }

    /** The smallest ID of the tick that holds a time, or else the largest. */
    public function idAt(\DateTimeInterface|string $time, bool $isLargest): int|string
    {
        $unixMs = \is_string($time) ? Convert::unixMs($time) : $time->getTimestamp() * 1000 + (int) $time->format('v');
        if ($unixMs < $this->epochMs || $unixMs > $this->lastUnixMs) {
            $function = $isLargest ? 'max_id_at' : 'min_id_at';
            return Convert::fromId(Native::integer($function, Convert::unixMs($time), $this->text));
        }
        $smallest = \intdiv($unixMs - $this->epochMs, $this->tickMs) << $this->timeShift;
        return $isLargest ? $smallest | ((1 << $this->timeShift) - 1) : $smallest;
    }

    private static function keep(string $text): self
    {
        if (count(self::$byText) >= self::MAX_KEPT) {
            self::$byText = [];
        }
        return self::$byText[$text] = new self($text);
    }
}
