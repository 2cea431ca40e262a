<?php

declare(strict_types=1);

namespace Uniflake\Symfony;

use Doctrine\Persistence\ManagerRegistry;
use Uniflake\Doctrine\SnowflakeType;
use Uniflake\Internal\Keys;
use Uniflake\PublicIds;

/**
 * Turns entities and their IDs into the keys that clients see, and back. A key is a public ID if the class has a
 * prefix, and otherwise the ID in decimal.
 */
final class EntityKeys
{
    /** @var array<class-string, PublicIds> */
    private array $publicIds = [];

    /**
     * @internal The bundle makes it.
     * @param array<class-string, string> $prefixes
     * @param list<string> $cipherKeys
     */
    public function __construct(
        private readonly ?ManagerRegistry $doctrine,
        private readonly array $prefixes,
        #[\SensitiveParameter] private readonly array $cipherKeys,
    ) {
    }

    /** The entity's key, or null if it has no ID yet. It does not load a proxy. */
    public function keyOf(object $entity): ?string
    {
        $class = $entity::class;
        $field = $this->idField($class) ?? throw self::notAnEntity($class);
        $metadata = $this->doctrine->getManagerForClass($class)->getClassMetadata($class);
        $id = $metadata->getIdentifierValues($entity)[$field] ?? null;
        return $id === null ? null : $this->encode($class, $id);
    }

    /**
     * The entity that has this key. Null if there is none, or if the key is malformed.
     *
     * @template T of object
     * @param class-string<T> $class
     * @return ?T
     */
    public function find(string $class, mixed $key): ?object
    {
        $this->idField($class) ?? throw self::notAnEntity($class);
        $id = $this->decode($class, $key);
        return $id === null ? null : $this->doctrine->getManagerForClass($class)->find($class, $id);
    }

    /** The key for an ID of this class. */
    public function encode(string $class, int|string $id): string
    {
        return $this->publicIdsOf($class)?->encode($id) ?? (string) $id;
    }

    /** The ID in a key of this class, or null if the key is malformed. */
    public function decode(string $class, mixed $key): ?string
    {
        $id = Keys::parse($key, $this->publicIdsOf($class));
        return $id === null ? null : (string) $id;
    }

    /** @internal The name of the class's primary key, if it is an entity with one snowflake for that. */
    public function idField(string $class): ?string
    {
        $manager = class_exists($class) ? $this->doctrine?->getManagerForClass($class) : null;
        $metadata = $manager?->getClassMetadata($class);
        $fields = $metadata?->getIdentifierFieldNames() ?? [];
        $isSnowflake = count($fields) === 1 && $metadata->getTypeOfField($fields[0]) === SnowflakeType::NAME;
        return $isSnowflake ? $fields[0] : null;
    }

    /** @internal The class whose snowflakes this field of an entity holds, as its primary key or as a foreign key. */
    public function classOfIdsIn(string $class, string $field): ?string
    {
        $metadata = $this->doctrine->getManagerForClass($class)->getClassMetadata($class);
        if (!$metadata->hasAssociation($field)) {
            return $this->idField($class) === $field ? $class : null;
        }
        $target = $metadata->getAssociationTargetClass($field);
        return $this->idField($target) === null ? null : $target;
    }

    /** @internal A subclass, such as a proxy, has the prefix of its nearest parent that has one. */
    public function publicIdsOf(string $class): ?PublicIds
    {
        for (; $class !== false; $class = get_parent_class($class)) {
            if (isset($this->prefixes[$class])) {
                return $this->publicIds[$class] ??= new PublicIds($this->prefixes[$class], $this->cipherKeys);
            }
        }
        return null;
    }

    private static function notAnEntity(string $class): \LogicException
    {
        return new \LogicException("$class is not a Doctrine entity whose primary key has the type snowflake.");
    }
}
