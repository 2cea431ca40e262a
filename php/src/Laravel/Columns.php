<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations\BelongsTo;
use Illuminate\Database\Eloquent\Relations\Relation;
use Illuminate\Support\Str;

/**
 * Knows which model's snowflake keys a column holds.
 *
 * @internal
 */
final class Columns
{
    /** @var array<class-string, array<string, string>> */
    private static array $declared = [];
    /** @var array<string, Model|false> */
    private static array $keyed = [];

    /**
     * @param string $column Its name, with or without a table's.
     * @param array<mixed>|null $row Where a polymorphic relation's type is, if not in the model.
     * @return class-string<Model>|null Model itself stands for snowflakes that are no model's keys.
     */
    public static function target(Model $model, string $column, ?array $row = null): ?string
    {
        [$column, $table] = str_contains($column, '.') ? array_reverse(explode('.', $column)) : [$column, null];
        $isJoined = $table !== null && $column === 'id' && $table !== $model->getTable();
        $class = ($isJoined ? self::named($model, Str::singular($table)) : null)
            ?? (self::$declared[$model::class] ?? self::readDeclared($model))[$column]
            ?? (str_ends_with($column, '_id') ? self::guess($model, substr($column, 0, -strlen('_id')), $row) : '');
        return $class === Model::class || self::keyed($class) ? $class : null;
    }

    public static function hasTrait(string $class): bool
    {
        return method_exists($class, 'initializeHasSnowflakeKey');
    }

    /** The prefix of this class's public IDs, if it has any. */
    public static function prefix(?string $class): ?string
    {
        return self::keyed($class ?? '')?->getPublicIdPrefix();
    }

    /** A blank model of this class, if its key is a snowflake. */
    private static function keyed(string $class): ?Model
    {
        if (!isset(self::$keyed[$class])) {
            $model = self::hasTrait($class) && !(new \ReflectionClass($class))->isAbstract() ? new $class() : null;
            self::$keyed[$class] = $model && in_array($model->getKeyName(), $model->uniqueIds(), true) ? $model : false;
        }
        return self::$keyed[$class] ?: null;
    }

    /**
     * By Eloquent's conventions: the type column of a polymorphic relation, or else the model of that name.
     *
     * @param array<mixed>|null $row
     */
    private static function guess(Model $model, string $name, ?array $row): string
    {
        $type = ($row ?? $model->getAttributes())["{$name}_type"] ?? null;
        $morphed = is_string($type) ? Relation::getMorphedModel($type) ?? $type : '';
        return is_subclass_of($morphed, Model::class) ? $morphed : self::named($model, $name) ?? '';
    }

    /** The model of this name in the same namespace. */
    private static function named(Model $model, string $name): ?string
    {
        $class = substr($model::class, 0, -strlen(class_basename($model))) . Str::studly($name);
        return is_subclass_of($class, Model::class) ? $class : null;
    }

    /** @return array<string, string> By column. It is '' where a relation is not to a key. */
    private static function readDeclared(Model $model): array
    {
        $targets = [$model->getKeyName() => $model::class];
        $targets += array_fill_keys(self::hasTrait($model::class) ? $model->uniqueIds() : [], Model::class);
        foreach ($model->getCasts() as $column => $cast) {
            if (is_string($cast) && str_starts_with($cast, AsSnowflake::class . ':')) {
                $targets[$column] = Str::after($cast, ':');
            }
        }
        // A relation's method may read an attribute, and so come back here.
        self::$declared[$model::class] = $targets;
        foreach (self::relations($model) as $relation) {
            $related = $relation->getRelated();
            $isToKey = $relation->getOwnerKeyName() === $related->getKeyName();
            $targets[$relation->getForeignKeyName()] ??= $isToKey ? $related::class : '';
        }
        Casts::forget($model::class);
        return self::$declared[$model::class] = $targets;
    }

    /**
     * Only a method that is declared to return BelongsTo is called, since any other might do anything.
     *
     * @return iterable<BelongsTo>
     */
    private static function relations(Model $model): iterable
    {
        foreach ((new \ReflectionClass($model))->getMethods(\ReflectionMethod::IS_PUBLIC) as $method) {
            if ((string) $method->getReturnType() === BelongsTo::class && !$method->getNumberOfRequiredParameters()) {
                try {
                    yield Relation::noConstraints(static fn () => $method->invoke($model));
                } catch (\Throwable) {
                    // It needs attributes that this model has yet to get. Its column's name must do.
                }
            }
        }
    }
}
