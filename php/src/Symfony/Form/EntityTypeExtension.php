<?php

declare(strict_types=1);

namespace Uniflake\Symfony\Form;

use Symfony\Bridge\Doctrine\Form\Type\EntityType;
use Symfony\Component\Form\AbstractTypeExtension;
use Symfony\Component\Form\ChoiceList\Loader\ChoiceLoaderInterface;
use Symfony\Component\OptionsResolver\Options;
use Symfony\Component\OptionsResolver\OptionsResolver;
use Uniflake\Symfony\EntityKeys;

/**
 * Makes an entity's key its value in an EntityType, unless the field has a `choice_value` of its own.
 *
 * @internal
 */
final class EntityTypeExtension extends AbstractTypeExtension
{
    private readonly \Closure $keyOf;

    public function __construct(private readonly EntityKeys $keys)
    {
        $this->keyOf = static fn (?object $entity): string => $entity === null ? '' : (string) $keys->keyOf($entity);
    }

    public static function getExtendedTypes(): iterable
    {
        return [EntityType::class];
    }

    public function configureOptions(OptionsResolver $resolver): void
    {
        $resolver->setDefault('choice_value', fn (Options $options, mixed $usual): mixed
            => $this->hasSnowflake($options) ? $this->keyOf : $usual);
        $resolver->setDefault('choice_loader', fn (Options $options, ?ChoiceLoaderInterface $usual): mixed
            => $usual && $this->hasSnowflake($options) ? $this->loader($options, $usual) : $usual);
    }

    private function hasSnowflake(Options $options): bool
    {
        return $this->keys->idField($options['class']) !== null;
    }

    private function loader(Options $options, ChoiceLoaderInterface $usual): KeyChoiceLoader
    {
        // A subclass may have a prefix of its own.
        $classes = [$options['class'], ...$options['em']->getClassMetadata($options['class'])->subClasses];
        $idsIn = fn (mixed $key): array => array_map(fn (string $class) => $this->keys->decode($class, $key), $classes);
        return new KeyChoiceLoader($usual, $this->keyOf, $options['id_reader']->getIdValue(...), $idsIn);
    }
}
