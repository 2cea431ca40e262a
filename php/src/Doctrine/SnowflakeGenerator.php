<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Id\AbstractIdGenerator;
use Uniflake\Internal\Database;
use Uniflake\Internal\Defaults;

/**
 * Gives an entity an ID when it is persisted, before any flush. Where no setting names a node or a
 * store, the node is leased from the framework's default database, or else from the entity's own.
 */
final class SnowflakeGenerator extends AbstractIdGenerator
{
    public function generateId(EntityManagerInterface $em, mixed $entity): string
    {
        $parameters = $em->getConnection()->getParams();
        $generator = Defaults::$database === null ? Defaults::generatorFor($parameters) : Defaults::generator();
        return Database::isMysql($parameters) ? $generator->nextSpacedString() : $generator->nextString();
    }
}
