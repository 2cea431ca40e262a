<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Id\AbstractIdGenerator;
use Uniflake\Uniflake;

/**
 * Gives an entity an ID from the default generator when it is persisted, before any flush.
 */
final class SnowflakeGenerator extends AbstractIdGenerator
{
    public function generateId(EntityManagerInterface $em, mixed $entity): string
    {
        return Uniflake::nextString();
    }
}
