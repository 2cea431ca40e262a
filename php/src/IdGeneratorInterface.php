<?php

declare(strict_types=1);

namespace Uniflake;

/**
 * The calls of an IdGenerator that draw IDs. Depend on this where a test is to put a mock in its place.
 */
interface IdGeneratorInterface
{
    /**
     * Draws an ID.
     *
     * @return positive-int Larger than every ID that this stream has issued.
     * @throws UniflakeException If the settings, the clock, the state file or the store cannot assure a unique ID.
     */
    public function nextId(): int;

    /**
     * Draws increasing IDs.
     *
     * @param int $n How many, at most 1,000,000.
     * @return list<positive-int>
     * @throws UniflakeException As nextId() does, or if `$n` is out of range.
     */
    public function nextIds(int $n): array;

    /**
     * Draws an ID that holds a value in the layout's field that is written with `@`, as in `@shard:6`.
     *
     * @param int $value What the field is to hold, such as a shard's number.
     * @return positive-int
     * @throws ConfigException If the layout has no such field.
     * @throws InvalidInputException If the value does not fit.
     * @throws UniflakeException As nextId() does.
     */
    public function nextIdFor(int $value): int;

    /**
     * Draws increasing IDs that all hold one value, as for nextIdFor().
     *
     * @param int $value What the field is to hold.
     * @param int $n How many, at most 1,000,000.
     * @return list<positive-int>
     * @throws UniflakeException As nextIdFor() does, or if `$n` is out of range.
     */
    public function nextIdsFor(int $value, int $n): array;

    /**
     * Draws an ID in decimal, which is safe in JSON.
     *
     * @return numeric-string
     * @throws UniflakeException As nextId() does.
     */
    public function nextString(): string;

    /**
     * Draws an ID as text.
     *
     * @return non-empty-string 13 characters that sort as the IDs do.
     * @throws UniflakeException As nextId() does.
     */
    public function nextBase32(): string;

    /**
     * Draws an ID in the format of PHP's uniqid().
     *
     * @param string $prefix Goes before the ID.
     * @param bool $moreEntropy Chooses the form of 23 characters over that of 13.
     * @return non-empty-string
     * @throws UniflakeException As nextId() does.
     */
    public function uniqid(string $prefix = '', bool $moreEntropy = false): string;
}
