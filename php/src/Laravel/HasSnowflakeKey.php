<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Builder;
use Illuminate\Database\Eloquent\Collection;
use Illuminate\Database\Eloquent\ModelNotFoundException;
use Illuminate\Support\Str;
use Uniflake\Uniflake;

/**
 * For an Eloquent model whose primary key is a snowflake: a BIGINT in the database, a string in PHP and JSON.
 * Its foreign keys and pivot keys are strings in JSON too.
 *
 * With `protected $publicIdPrefix = 'ord';`, URLs and JSON show public IDs in place of its keys.
 *
 * The key type stays `int`, so that Eloquent's eager loads compare integers.
 */
trait HasSnowflakeKey
{
    /** Eloquent calls this for each new instance. */
    public function initializeHasSnowflakeKey(): void
    {
        $this->incrementing = false;
        $this->mergeCasts([$this->getKeyName() => 'string']);
    }

    /** @return string|null The prefix of this model's public IDs, or null if it shows plain ones. */
    public function getPublicIdPrefix(): ?string
    {
        return property_exists($this, 'publicIdPrefix') ? $this->publicIdPrefix : null;
    }

    /**
     * This and the next two declare no return type, as in Eloquent, so that a subclass can override them without one.
     *
     * @return mixed The key as URLs show it.
     */
    public function getRouteKey()
    {
        $key = parent::getRouteKey();
        $isOwnKey = $this->getRouteKeyName() === $this->getKeyName();
        return $isOwnKey ? ModelKeys::instance()->show($key, static::class) : $key;
    }

    /** @return array<string, mixed> */
    public function attributesToArray()
    {
        return ModelKeys::instance()->showAll($this, parent::attributesToArray());
    }

    /** @return array<string, mixed> */
    public function relationsToArray()
    {
        $keys = ModelKeys::instance();
        $relations = $keys->showPivot($this, parent::relationsToArray());
        // A related model may lack this trait, and its pivot still holds this model's key.
        foreach ($this->getRelations() as $name => $models) {
            $name = static::$snakeAttributes ? Str::snake($name) : $name;
            foreach ($models instanceof Collection ? $models : [] as $at => $model) {
                if (is_array($relations[$name][$at] ?? null)) {
                    $relations[$name][$at] = $keys->showPivot($model, $relations[$name][$at]);
                }
            }
        }
        return $relations;
    }

    /**
     * A key that is no ID finds nothing. PostgreSQL would fail on it, and MySQL would read "12abc" as 12.
     *
     * @throws ModelNotFoundException For such a key. Laravel answers it with a 404.
     */
    public function resolveRouteBindingQuery($query, $value, $field = null): mixed
    {
        $column = $field ?? $this->getRouteKeyName();
        if (in_array($column, [$this->getKeyName(), $this->getQualifiedKeyName()], true)) {
            $value = ModelKeys::instance()->parse($value, static::class)
                ?? throw (new ModelNotFoundException())->setModel(static::class, [$value]);
        }
        return parent::resolveRouteBindingQuery($query, $value, $field);
    }

    /** The `creating` event would not do: saveQuietly() and Event::fake() leave it out. */
    protected function performInsert(Builder $query): bool
    {
        ModelKeys::instance()->storePlain($this);
        if ($this->getKey() === null) {
            $this->setAttribute($this->getKeyName(), Uniflake::nextId());
        }
        return parent::performInsert($query);
    }

    /** @return bool */
    protected function performUpdate(Builder $query)
    {
        ModelKeys::instance()->storePlain($this);
        return parent::performUpdate($query);
    }
}
