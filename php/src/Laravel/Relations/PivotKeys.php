<?php

declare(strict_types=1);

namespace Uniflake\Laravel\Relations;

use Illuminate\Support\Collection;
use Uniflake\Laravel\Casts;
use Uniflake\Laravel\Columns;
use Uniflake\Laravel\ModelKeys;

/**
 * A many-to-many relation reads and writes its pivot table past every cast. With this it takes public IDs,
 * and gives snowflakes as strings.
 *
 * @internal
 */
trait PivotKeys
{
    /** @return array<string, list<mixed>> */
    public function sync($ids, $detaching = true): array
    {
        return array_map($this->readKeys(...), parent::sync($ids, $detaching));
    }

    /** @return array<string, list<mixed>> */
    public function toggle($ids, $touch = true): array
    {
        return array_map($this->readKeys(...), parent::toggle($ids, $touch));
    }

    public function allRelatedIds(): Collection
    {
        return new Collection($this->readKeys(parent::allRelatedIds()->all()));
    }

    /** The related model does this too, but it may lack the trait. */
    protected function hydratePivotRelation(array $models): void
    {
        parent::hydratePivotRelation($models);
        foreach ($models as $model) {
            Columns::hasTrait($model::class) || Casts::addToPivot($model->getRelation($this->accessor), $model);
        }
    }

    /** @return array<mixed> IDs, or a pivot's attributes by ID. */
    protected function parseIds($value): array
    {
        $ids = [];
        foreach (parent::parseIds($value) as $key => $item) {
            $ids += is_array($item) ? [$this->parseId($key) => $item] : [$key => $this->parseId($item)];
        }
        return $ids;
    }

    protected function parseId($value): mixed
    {
        $class = is_string($value) && !ctype_digit($value) ? Columns::target($this->related, $this->relatedKey) : null;
        return Columns::prefix($class) === null
            ? parent::parseId($value)
            : ModelKeys::instance()->toStored($value, $class, $this->relatedPivotKey);
    }

    /**
     * @param list<mixed> $keys
     * @return list<mixed>
     */
    private function readKeys(array $keys): array
    {
        return Columns::target($this->related, $this->relatedKey) === null ? $keys : array_map(strval(...), $keys);
    }
}
