<?php

declare(strict_types=1);

namespace Uniflake;

use FFI\CData;
use Uniflake\Internal\Convert;
use Uniflake\Internal\Native;
use Uniflake\Internal\Settings;

/**
 * An epoch, a tick and named fields.
 */
final class Layout implements \Stringable
{
    /** The preset's name, if this is one. */
    public readonly ?string $name;
    public readonly int $epochMs;
    public readonly int $tickMs;
    /** @var array<string, int> Widths, from the highest bits down. */
    public readonly array $fields;
    public readonly int $bits;
    public readonly int $nodeCount;
    /** The last millisecond in which it can generate. */
    public readonly int $lastUnixMs;
    private readonly string $text;

    /**
     * @param string $text A preset's name, or the one-line text form.
     * @param int|null $epochMs The start of tick 0, in milliseconds since 1970.
     * @param int|null $tickMs How long one value of the time field lasts.
     * @param array<string, int>|null $fields `time` first, then `sequence` and the node's parts. One name
     *     may start with `@`, for a field that each call fills.
     * @throws ConfigException If the layout is not valid.
     */
    public function __construct(string $text = '', ?int $epochMs = null, ?int $tickMs = null, ?array $fields = null)
    {
        $layout = implode(',', [
            $text,
            $epochMs === null ? '' : "epoch=$epochMs",
            $tickMs === null ? '' : "tick=$tickMs",
            Convert::pairs($fields ?? [], ':'),
        ]);
        $read = static fn (CData $settings): array => Native::json('layout_json', $settings);
        [
            'name' => $this->name,
            'epochMs' => $this->epochMs,
            'tickMs' => $this->tickMs,
            'fields' => $this->fields,
            'bits' => $this->bits,
            'nodeCount' => $this->nodeCount,
            'lastUnixMs' => $this->lastUnixMs,
            'text' => $this->text,
        ] = Settings::only(['layout' => $layout], $read);
    }

    /**
     * @return string The preset's name, or the one-line text form.
     */
    public function __toString(): string
    {
        return $this->text;
    }
}
