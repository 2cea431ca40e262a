<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Builder;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\ModelNotFoundException;
use Illuminate\Database\MySqlConnection;
use Uniflake\Internal\Defaults;
use Uniflake\Uniflake;

/**
 * For an Eloquent model whose primary key is a snowflake: a BIGINT in the database, a string in PHP and JSON.
 * Its foreign keys and pivot keys are strings too.
 *
 * With `protected $publicIdPrefix = 'ord';`, URLs and JSON show public IDs in place of its keys.
 *
 * The key type stays `int`, or `foreignIdFor()` would make a UUID column. Eloquent's methods declare no return
 * type, and neither do these, so that a subclass can override them without one.
 */
trait HasSnowflakeKey
{
    /** Eloquent calls this once for each class. */
    public static function bootHasSnowflakeKey(): void
    {
        static::addGlobalScope(new PublicIdScope(static::class));
    }

    /** Eloquent calls this for each new instance. */
    public function initializeHasSnowflakeKey(): void
    {
        $this->usesUniqueIds = true;
    }

    /** @return list<string> The columns that get a snowflake when a row is inserted without one. */
    public function uniqueIds()
    {
        return $this->usesUniqueIds() ? [$this->getKeyName()] : [];
    }

    /** @return numeric-string */
    public function newUniqueId()
    {
        // A missing secret must fail before the row is inserted, and not when the reply is written.
        ModelKeys::instance()->publicIdsOf(static::class);
        $isMySql = $this->getConnection() instanceof MySqlConnection;
        return $isMySql ? Defaults::generator()->nextSpacedString() : Uniflake::nextString();
    }

    /** @return bool */
    public function getIncrementing()
    {
        return !in_array($this->getKeyName(), $this->uniqueIds(), true) && parent::getIncrementing();
    }

    /** @return string|null The prefix of this model's public IDs, or null if it shows plain ones. */
    public function getPublicIdPrefix(): ?string
    {
        return property_exists($this, 'publicIdPrefix') ? $this->publicIdPrefix : null;
    }

    /**
     * A model does not know its columns. But Eloquent asks this before it reads, sets or plucks one.
     *
     * @return bool
     */
    public function hasCast($key, $types = null)
    {
        is_string($key) && Casts::notice($this, $key);
        return parent::hasCast($key, $types);
    }

    /** @return array<string, string> */
    public function getCasts()
    {
        return Casts::addTo(parent::getCasts(), static::class);
    }

    /** @return array<string, mixed> */
    public function attributesToArray()
    {
        return ModelKeys::instance()->showAll($this, parent::attributesToArray());
    }

    /** @return $this */
    public function setRelation($relation, $value)
    {
        Casts::addToPivot($value, $this);
        return parent::setRelation($relation, $value);
    }

    /** @return mixed The key as URLs show it. */
    public function getRouteKey()
    {
        $class = Columns::target($this, $this->getRouteKeyName());
        return $class === null ? parent::getRouteKey() : ModelKeys::instance()->show(parent::getRouteKey(), $class);
    }

    /**
     * A key that is no ID finds nothing. PostgreSQL would fail on it, and MySQL would read "12abc" as 12.
     *
     * @throws ModelNotFoundException For such a key. Laravel answers it with a 404.
     */
    public function resolveRouteBindingQuery($query, $value, $field = null)
    {
        $class = Columns::target($this, $field ?? $this->getRouteKeyName());
        if ($class !== null) {
            $value = ModelKeys::instance()->parse($value, $class)
                ?? throw (new ModelNotFoundException())->setModel(static::class, [$value]);
        }
        return parent::resolveRouteBindingQuery($query, $value, $field);
    }

    /** @return \Illuminate\Database\Eloquent\Relations\BelongsToMany */
    protected function newBelongsToMany(
        Builder $query,
        Model $parent,
        $table,
        $foreignPivotKey,
        $relatedPivotKey,
        $parentKey,
        $relatedKey,
        $relationName = null,
    ) {
        return $this->newManyToMany(Relations\BelongsToMany::class, __FUNCTION__, func_get_args());
    }

    /** @return \Illuminate\Database\Eloquent\Relations\MorphToMany */
    protected function newMorphToMany(
        Builder $query,
        Model $parent,
        $name,
        $table,
        $foreignPivotKey,
        $relatedPivotKey,
        $parentKey,
        $relatedKey,
        $relationName = null,
        $inverse = false,
    ) {
        return $this->newManyToMany(Relations\MorphToMany::class, __FUNCTION__, func_get_args());
    }

    /**
     * A base class that makes relations of its own keeps them.
     *
     * @param list<mixed> $arguments
     */
    private function newManyToMany(string $class, string $method, array $arguments): object
    {
        $isEloquents = (new \ReflectionMethod(parent::class, $method))->class === Model::class;
        return $isEloquents ? new $class(...$arguments) : parent::$method(...$arguments);
    }
}
