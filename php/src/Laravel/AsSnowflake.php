<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Contracts\Database\Eloquent\CastsAttributes;
use Illuminate\Contracts\Database\Eloquent\SerializesCastableAttributes;
use Illuminate\Database\Eloquent\Model;
use Uniflake\InvalidInputException;

/**
 * A cast for a column that holds IDs, in any model: an integer in the database, a string in PHP and JSON.
 *
 * `AsSnowflake::class . ':' . Order::class` shows them in JSON as that model shows its own keys.
 */
final class AsSnowflake implements CastsAttributes, SerializesCastableAttributes
{
    /** @param class-string<Model>|null $target The model whose keys the column holds. */
    public function __construct(private readonly ?string $target = null)
    {
    }

    /** @return string|null The plain ID in decimal. */
    public function get($model, string $key, $value, array $attributes): ?string
    {
        return $value === null ? null : (string) ModelKeys::read($value, $this->target);
    }

    /**
     * @return int|null The plain ID.
     * @throws InvalidInputException If the value is neither an ID nor one of the target's public IDs.
     */
    public function set($model, string $key, $value, array $attributes): ?int
    {
        return $value === null ? null : ModelKeys::instance()->toStored($value, $this->target, $key);
    }

    /** @return string|null The ID as JSON shows it. */
    public function serialize($model, string $key, $value, array $attributes): ?string
    {
        return ModelKeys::instance()->show($value, $this->target);
    }
}
