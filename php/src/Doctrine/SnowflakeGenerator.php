<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Id\AbstractIdGenerator;
use Uniflake\Internal\Database;
use Uniflake\Internal\Defaults;
use Uniflake\Internal\Native;
use Uniflake\Uniflake;

/**
 * Gives an entity an ID when it is persisted, before any flush. Where no setting names a node or a
 * store, the node is leased from the framework's default database, or else from the entity's own.
 */
final class SnowflakeGenerator extends AbstractIdGenerator
{
    public function generateId(EntityManagerInterface $em, mixed $entity): string
    {
        $parameters = $em->getConnection()->getParams();
        // AUTO_INCREMENT gives a row that comes without a key the largest plus one, so a key needs room after it.
        $isSpaced = Database::isMysql($parameters);
        if (Defaults::$database !== null) {
            return $isSpaced ? Defaults::nextSpacedString() : Uniflake::nextString();
        }
        $generator = Defaults::generatorFor($parameters);
        return $isSpaced && !Native::$setFakeTime ? (string) $generator->nextIds(64)[0] : $generator->nextString();
    }
}
