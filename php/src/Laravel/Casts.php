<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Model;

/**
 * Gives a cast to each column that holds snowflakes, so that the application need not.
 *
 * @internal
 */
final class Casts
{
    /** The casts that ours replaces. With an integer, `$order->customer_id === $customer->id` would be false. */
    private const REPLACED = [null, 'int', 'integer', 'string'];

    /** @var array<class-string, array<string, true>> */
    private static array $noticed = [];
    /** @var array<class-string, array<string, string>> */
    private static array $casts = [];

    /** Chooses the cast of a column, in a model that has the trait. */
    public static function notice(Model $model, string $column): void
    {
        if (isset(self::$noticed[$model::class][$column])) {
            return;
        }
        $class = Columns::target($model, $column, []);
        // Only each row tells whether a polymorphic key is a snowflake.
        $mayBeOurs = preg_match('/_(id|by|type)$/', $column) && !method_exists($model, $column)
            && !isset($model->getCasts()[$column]);
        if ($class !== null && Columns::prefix($class) === null) {
            self::$casts[$model::class][$column] = 'string';
        } elseif (($class !== null || $mayBeOurs) && !self::hasAccessor($model, $column)) {
            self::$casts[$model::class][$column] = AsKey::class;
        }
        self::$noticed[$model::class][$column] = true;
    }

    public static function forget(string $class): void
    {
        unset(self::$noticed[$class], self::$casts[$class]);
    }

    /**
     * @param array<string, mixed> $casts The model's own.
     * @return array<string, mixed>
     */
    public static function addTo(array $casts, string $class): array
    {
        foreach (self::$casts[$class] ?? [] as $column => $cast) {
            if (in_array($casts[$column] ?? null, self::REPLACED, true)) {
                $casts[$column] = $cast;
            }
        }
        return $casts;
    }

    /**
     * A model without the trait may refer to one that has it, as Laravel's own notifications do. And its own key is a
     * snowflake once its table has been converted.
     */
    public static function addToLoaded(Model $model): void
    {
        foreach (Columns::hasTrait($model::class) ? [] : $model->getAttributes() as $column => $value) {
            $isOurs = is_int($value) && is_string($column)
                && (ModelKeys::isLikelyKey($column, $value) || Columns::target($model, $column) !== null);
            if ($isOurs && self::isReplaced($model, $column) && !self::hasAccessor($model, $column)) {
                $model->mergeCasts([$column => AsKey::class]);
            }
        }
    }

    /** @param mixed $pivot A relation of `$related`. Any model that uses AsPivot may be a pivot. */
    public static function addToPivot(mixed $pivot, Model $related): void
    {
        if (!$pivot instanceof Model || !method_exists($pivot, 'getRelatedKey') || !$pivot->pivotParent) {
            return;
        }
        $ends = [$pivot->getForeignKey() => $pivot->pivotParent, $pivot->getRelatedKey() => $related];
        foreach ($ends as $column => $end) {
            $key = (string) ($pivot->getAttributes()[$column] ?? '');
            // In an eager load the parent is a blank model, so there is no key to compare.
            $isItsKey = ctype_digit($key) && (!$end->exists || $key === (string) $end->getKey());
            if ($isItsKey && Columns::target($end, $end->getKeyName()) && self::isReplaced($pivot, $column)) {
                $pivot->mergeCasts([$column => AsSnowflake::class . ':' . $end::class]);
            }
        }
    }

    private static function isReplaced(Model $model, string $column): bool
    {
        return in_array($model->getCasts()[$column] ?? null, [...self::REPLACED, AsKey::class], true);
    }

    /** Such a column gets no cast class, or Eloquent would use that in place of the accessor in JSON. */
    private static function hasAccessor(Model $model, string $column): bool
    {
        return $model->hasGetMutator($column) || $model->hasAttributeMutator($column);
    }
}
