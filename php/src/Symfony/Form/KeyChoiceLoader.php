<?php

declare(strict_types=1);

namespace Uniflake\Symfony\Form;

use Symfony\Component\Form\ChoiceList\ChoiceListInterface;
use Symfony\Component\Form\ChoiceList\Loader\ChoiceLoaderInterface;

/**
 * Looks submitted keys up by their IDs. Doctrine's loader would read the whole table to compare keys, and would send
 * a malformed ID to the database.
 *
 * @internal
 */
final class KeyChoiceLoader implements ChoiceLoaderInterface
{
    /**
     * @param \Closure(object): string $keyOf
     * @param \Closure(object): string $idOf Doctrine's own, by which its loader knows that the values are IDs.
     * @param \Closure(mixed): list<?string> $idsIn The IDs that a key may stand for.
     */
    public function __construct(
        private readonly ChoiceLoaderInterface $usual,
        private readonly \Closure $keyOf,
        private readonly \Closure $idOf,
        private readonly \Closure $idsIn,
    ) {
    }

    public function loadChoiceList(?callable $value = null): ChoiceListInterface
    {
        return $this->usual->loadChoiceList($value);
    }

    public function loadValuesForChoices(array $choices, ?callable $value = null): array
    {
        return $this->usual->loadValuesForChoices($choices, $value);
    }

    public function loadChoicesForValues(array $values, ?callable $value = null): array
    {
        if ($value !== $this->keyOf) {
            return $this->usual->loadChoicesForValues($values, $value);
        }
        $ids = array_filter(array_merge(...array_map($this->idsIn, array_values($values))), is_string(...));
        $found = $this->usual->loadChoicesForValues($ids, $this->idOf);
        $byKey = array_combine(array_map($this->keyOf, $found), $found);
        return array_filter(array_map(static fn (mixed $key): ?object => $byKey[(string) $key] ?? null, $values));
    }
}
