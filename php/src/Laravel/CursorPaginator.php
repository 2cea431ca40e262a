<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Http\Resources\Json\JsonResource;

/**
 * Anyone can read a cursor, so it holds keys as JSON shows them. PublicIdScope reads them back.
 *
 * @internal
 */
final class CursorPaginator extends \Illuminate\Pagination\CursorPaginator
{
    /** @return array<string, mixed> */
    public function getParametersForItem($item): array
    {
        $parameters = parent::getParametersForItem($item);
        $model = $item instanceof JsonResource ? $item->resource : $item;
        $isOurs = $model instanceof Model && Columns::hasTrait($model::class);
        foreach ($isOurs ? $parameters : [] as $column => $value) {
            $class = Columns::target($model, (string) $column, []);
            $parameters[$column] = $class === null ? $value : ModelKeys::instance()->show($value, $class);
        }
        return $parameters;
    }

    /**
     * A client could find a plain ID by trying numbers in a cursor. So a cursor that has no valid public ID gives an
     * empty page. An error could be raised only when rows were found, and so would show that there are some.
     */
    protected function setItems($items): void
    {
        parent::setItems($items);
        $model = $this->items->first();
        $isOurs = $model instanceof Model && Columns::hasTrait($model::class);
        foreach ($isOurs ? $this->cursor?->toArray() ?? [] : [] as $column => $value) {
            $class = Columns::target($model, (string) $column, []);
            if (Columns::prefix($class) !== null && ModelKeys::instance()->parse($value, $class) === null) {
                parent::setItems($model->newCollection());
            }
        }
    }
}
