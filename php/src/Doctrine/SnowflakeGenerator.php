<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Id\AbstractIdGenerator;
use Uniflake\Internal\Database;
use Uniflake\Internal\Defaults;
use Uniflake\Uniflake;

/**
 * Gives an entity an ID from the default generator when it is persisted, before any flush.
 * Where nothing names a node or a store, that leases its node from the first database that asks.
 */
final class SnowflakeGenerator extends AbstractIdGenerator
{
    public function generateId(EntityManagerInterface $em, mixed $entity): string
    {
        Defaults::offerDatabase(static fn (): string => Database::describe($em->getConnection()->getParams()));
        return Uniflake::nextString();
    }
}
