<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Builder;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Scope;
use Illuminate\Database\Query\Builder as Query;
use Illuminate\Support\Arr;

/**
 * Lets a query compare a key with a public ID, by binding the plain ID in its place. It adds no condition.
 *
 * @internal
 */
final class PublicIdScope implements Scope
{
    /** @param class-string<Model> $class */
    public function __construct(private readonly string $class)
    {
    }

    /** Eloquent calls this for each new query. */
    public function extend(Builder $builder): void
    {
        // This outlasts withoutGlobalScopes(). A subquery is never run, so apply() is needed too.
        $builder->getQuery()->beforeQuery($this);
        if (Columns::prefix($this->class) !== null) {
            // findMany() would make each public ID the integer 0.
            $builder->setModel((clone $builder->getModel())->setKeyType('string'));
        }
    }

    public function apply(Builder $builder, Model $model): void
    {
        $this($builder->getQuery());
    }

    public function __invoke(Query $query): void
    {
        $unions = array_map(static fn (array $union) => ['type' => 'Nested'] + $union, $query->unions ?? []);
        foreach (['where' => $query->wheres, 'union' => $unions] as $part => $wheres) {
            foreach ($this->replacements($wheres) as $text => $values) {
                // Bindings do not say which condition they belong to, but are in the same order.
                $places = array_keys($query->bindings[$part], $text, true);
                if (count($places) === count($values)) {
                    $query->bindings[$part] = array_replace($query->bindings[$part], array_combine($places, $values));
                }
            }
        }
    }

    /**
     * @param list<array<string, mixed>> $wheres
     * @return array<string, list<int|string>> For a text that may be a public ID, what to bind each time it occurs.
     */
    private function replacements(array $wheres): array
    {
        [$replacements, $row] = [[], []];
        $compared = iterator_to_array(self::compared($wheres), false);
        foreach ($compared as [$column, $text]) {
            $row[Arr::last(explode('.', $column))] = $text;
        }
        foreach ($compared as [$column, $text]) {
            if (str_contains($text, '_')) {
                $class = Columns::target(new $this->class(), $column, $row);
                $id = Columns::prefix($class) === null ? null : ModelKeys::instance()->parse($text, $class);
                $replacements[$text][] = $id ?? $text;
            }
        }
        return $replacements;
    }

    /**
     * @param list<array<string, mixed>> $wheres
     * @return iterable<array{string, string}> Each column, and a text that it is compared with.
     */
    private static function compared(array $wheres): iterable
    {
        foreach ($wheres as $where) {
            if ($where['type'] === 'Nested') {
                $nested = $where['query'];
                yield from self::compared(($nested instanceof Query ? $nested : $nested->getQuery())->wheres);
            } elseif (is_string($where['column'] ?? null)) {
                $values = $where['values'] ?? [$where['value'] ?? null];
                foreach (is_array($values) ? array_filter($values, is_string(...)) : [] as $text) {
                    yield [$where['column'], $text];
                }
            }
        }
    }
}
