<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Contracts\Database\Eloquent\CastsAttributes;
use Illuminate\Contracts\Database\Eloquent\SerializesCastableAttributes;
use Illuminate\Database\Eloquent\MissingAttributeException;

/**
 * The cast of a column that may hold snowflakes, or a polymorphic relation's type. It leaves other values as they are.
 *
 * @internal
 */
final class AsKey implements CastsAttributes, SerializesCastableAttributes
{
    public function get($model, string $key, $value, array $attributes): mixed
    {
        // Eloquent's strict mode does not watch a column whose cast is a class.
        $isMissing = !array_key_exists($key, $attributes) && $model->exists && !$model->wasRecentlyCreated;
        if ($isMissing && $model::preventsAccessingMissingAttributes()) {
            throw new MissingAttributeException($model, $key);
        }
        return ModelKeys::read($value, Columns::target($model, $key, $attributes));
    }

    /** @return array<string, mixed> With the plain ID in place of a public one. */
    public function set($model, string $key, $value, array $attributes): array
    {
        $row = [$key => $value] + $attributes;
        $column = preg_replace('/_type$/', '_id', $key);
        $text = $row[$column] ?? null;
        $class = is_string($text) && !ctype_digit($text) ? Columns::target($model, $column, $row) : null;
        if (Columns::prefix($class) === null) {
            return [$key => $value];
        }
        // A polymorphic key may be set before its new type is.
        $mayWait = $column === $key && $class !== Columns::target($model, $column, []);
        $keys = ModelKeys::instance();
        $id = $mayWait ? $keys->parse($text, $class) ?? $text : $keys->toStored($text, $class, $column);
        return [$column => $id] + [$key => $value];
    }

    public function serialize($model, string $key, $value, array $attributes): mixed
    {
        $class = Columns::target($model, $key, $attributes);
        return $class === null ? $value : ModelKeys::instance()->show($value, $class);
    }
}
