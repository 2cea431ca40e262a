<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Model;
use Uniflake\ConfigException;

/**
 * The validation rule `snowflake`, which takes an ID, and `snowflake:MODEL`, which takes the key of an
 * existing model as that model shows it.
 *
 * @internal
 */
final class SnowflakeRule
{
    public const NAME = 'snowflake';
    public const MESSAGE = 'The :attribute is not a valid ID.';

    /** @param list<string> $parameters */
    public static function passes(string $attribute, mixed $value, array $parameters): bool
    {
        $class = $parameters[0] ?? null;
        if ($class !== null && !is_subclass_of($class, Model::class)) {
            throw new ConfigException("the snowflake rule of $attribute takes a model's class, not $class");
        }
        $key = ModelKeys::instance()->parse($value, $class);
        return $key !== null && ($class === null || $class::query()->whereKey($key)->exists());
    }
}
