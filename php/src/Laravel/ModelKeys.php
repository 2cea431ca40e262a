<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Container\Container;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations\BelongsTo;
use Illuminate\Database\Eloquent\Relations\Relation;
use Illuminate\Support\Str;
use Uniflake\ConfigException;
use Uniflake\Internal\Keys;
use Uniflake\Internal\Settings;
use Uniflake\InvalidInputException;
use Uniflake\PublicIds;

/**
 * Knows which model a column refers to, and how that model's keys are shown. The application has one.
 *
 * @internal
 */
final class ModelKeys
{
    /** Above this, JavaScript rounds a number. */
    private const MAX_SAFE_INTEGER = 2 ** 53 - 1;

    /** @var array<class-string, PublicIds|false> */
    private array $publicIds = [];
    /** @var array<class-string, array<string, class-string>> */
    private array $declaredTargets = [];
    /** @var array<string, bool> */
    private array $hasSnowflakeKey = [];

    /** Eloquent also runs without an application, and then the container is an empty one. */
    public static function instance(): self
    {
        $container = Container::getInstance();
        $container->singletonIf(self::class);
        return $container->make(self::class);
    }

    /** The key in a request's value, or null. A model with public IDs takes only those. */
    public function parse(mixed $value, ?string $class): ?int
    {
        return Keys::parse($value, $this->publicIdsOf($class));
    }

    /** The key to store for a value from the application, which may be plain or public. */
    public function toStored(mixed $value, ?string $class, string $column): int
    {
        return Keys::parse($value) ?? $this->parse($value, $class) ?? throw new InvalidInputException(
            "the " . get_debug_type($value) . " given for $column is not an ID" . ($class ? " of $class" : ''),
        );
    }

    /** A stored key as URLs and JSON show it. Any other value stays as it is. */
    public function show(mixed $value, ?string $class): mixed
    {
        $isKey = (is_int($value) || is_string($value)) && $value >= 0 && (string) (int) $value === (string) $value;
        return $isKey ? $this->publicIdsOf($class)?->encode((int) $value) ?? (string) $value : $value;
    }

    /**
     * @param array<string, mixed> $attributes Some of the model's, as Eloquent would put them in JSON.
     * @return array<string, mixed>
     */
    public function showAll(Model $model, array $attributes): array
    {
        foreach ($attributes as $column => $value) {
            $class = $this->targetOf($model, (string) $column);
            $wouldBeRounded = is_int($value) && $value > self::MAX_SAFE_INTEGER;
            if ($class !== null || ($wouldBeRounded && str_ends_with((string) $column, '_id'))) {
                $attributes[$column] = $this->show($value, $class);
            }
        }
        return $attributes;
    }

    /**
     * Shows the keys in the pivot of a model that was loaded through a many-to-many relation.
     *
     * @param array<string, mixed> $relations The model's relations, as Eloquent would put them in JSON.
     * @return array<string, mixed>
     */
    public function showPivot(Model $model, array $relations): array
    {
        foreach ($model->getRelations() as $name => $pivot) {
            // A pivot's class may be any model that uses AsPivot.
            if (!$pivot instanceof Model || !method_exists($pivot, 'getRelatedKey') || !$pivot->pivotParent) {
                continue;
            }
            $name = $model::$snakeAttributes ? Str::snake($name) : $name;
            $ends = [$pivot->getForeignKey() => $pivot->pivotParent, $pivot->getRelatedKey() => $model];
            foreach ($ends as $column => $end) {
                $isItsKey = (string) $pivot->getRawOriginal($column) === (string) $end->getKey();
                // In an eager load the parent is a blank model, so there is no key to compare.
                if (isset($relations[$name][$column]) && ($isItsKey || !$end->exists) && $this->isOurs($end::class)) {
                    $relations[$name][$column] = $this->show($relations[$name][$column], $end::class);
                }
            }
        }
        return $relations;
    }

    /** Replaces public IDs in the model's changed keys with the plain IDs. */
    public function storePlain(Model $model): void
    {
        foreach ($model->getDirty() as $column => $value) {
            $class = is_string($value) && !ctype_digit($value) ? $this->targetOf($model, (string) $column) : null;
            if ($this->publicIdsOf($class) !== null) {
                $model->setAttribute($column, $this->toStored($value, $class, $column));
            }
        }
    }

    public function publicIdsOf(?string $class): ?PublicIds
    {
        return $class === null ? null : (($this->publicIds[$class] ??= $this->openPublicIds($class)) ?: null);
    }

    private function openPublicIds(string $class): PublicIds|false
    {
        $prefix = $this->isOurs($class) ? (new $class())->getPublicIdPrefix() : null;
        if ($prefix === null) {
            return false;
        }
        $keys = Container::getInstance()->make('config')->get('uniflake.' . Settings::PUBLIC_ID_KEYS)
            ?: throw new ConfigException("$class has public IDs, which need a key; set UNIFLAKE_PUBLIC_ID_KEYS");
        try {
            return new PublicIds($prefix, is_string($keys) ? array_map(trim(...), explode(',', $keys)) : $keys);
        } catch (InvalidInputException $cause) {
            throw new ConfigException("the public IDs of $class cannot be made: {$cause->getMessage()}", $cause);
        }
    }

    /** The class of the model whose snowflake key this column holds, if it holds one. */
    private function targetOf(Model $model, string $column): ?string
    {
        $declared = $this->declaredTargets[$model::class] ??= self::readRelations($model);
        $class = match (true) {
            $column === $model->getKeyName() => $model::class,
            isset($declared[$column]) => $declared[$column],
            str_ends_with($column, '_id') => self::guessTarget($model, substr($column, 0, -strlen('_id'))),
            default => null,
        };
        return $class !== null && $this->isOurs($class) ? $class : null;
    }

    /** By Eloquent's conventions: the type column of a polymorphic relation, or else the model of that name. */
    private static function guessTarget(Model $model, string $name): string
    {
        $type = $model->getAttributes()["{$name}_type"] ?? null;
        $morphed = is_string($type) ? Relation::getMorphedModel($type) ?? $type : '';
        return is_subclass_of($morphed, Model::class)
            ? $morphed
            : substr($model::class, 0, -strlen(class_basename($model))) . Str::studly($name);
    }

    /**
     * Only a method that is declared to return BelongsTo is called, since any other might do anything.
     *
     * @return array<string, class-string> The related class, or '' if the relation is not to its key, by column.
     */
    private static function readRelations(Model $model): array
    {
        $targets = [];
        foreach ((new \ReflectionClass($model))->getMethods(\ReflectionMethod::IS_PUBLIC) as $method) {
            if ((string) $method->getReturnType() === BelongsTo::class && !$method->getNumberOfRequiredParameters()) {
                $relation = Relation::noConstraints(static fn () => $method->invoke($model));
                $related = $relation->getRelated();
                $isToKey = $relation->getOwnerKeyName() === $related->getKeyName();
                $targets[$relation->getForeignKeyName()] = $isToKey ? $related::class : '';
            }
        }
        return $targets;
    }

    private function isOurs(string $class): bool
    {
        return $this->hasSnowflakeKey[$class]
            ??= is_subclass_of($class, Model::class) && isset(class_uses_recursive($class)[HasSnowflakeKey::class]);
    }
}
