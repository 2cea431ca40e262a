<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Doctrine\ORM\Mapping as ORM;

/**
 * The primary key `id`, for an entity that is mapped with attributes.
 */
trait HasSnowflakeId
{
    #[ORM\Id]
    #[ORM\Column(type: SnowflakeType::NAME)]
    #[ORM\GeneratedValue(strategy: 'CUSTOM')]
    #[ORM\CustomIdGenerator(class: SnowflakeGenerator::class)]
    protected ?string $id = null;

    /** Null until the entity is persisted. */
    public function getId(): ?string
    {
        return $this->id;
    }
}
