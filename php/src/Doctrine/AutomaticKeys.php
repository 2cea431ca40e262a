<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Doctrine\DBAL\Platforms\PostgreSQLPlatform;
use Doctrine\DBAL\Schema\AbstractSchemaManager;
use Doctrine\DBAL\Schema\Column;
use Doctrine\DBAL\Schema\Schema;
use Doctrine\DBAL\Types\BigIntType;
use Doctrine\ORM\Tools\Event\GenerateSchemaEventArgs;

/**
 * Makes Doctrine's schema tools keep whatever numbers a table's rows that come without a key: AUTO_INCREMENT, an
 * identity, a default or a sequence. The mapping of a snowflake has none of them, so the tools would drop them, and
 * old replicas could insert no more. The bundle installs it. Elsewhere, add it as a listener for postGenerateSchema.
 */
final class AutomaticKeys
{
    public function postGenerateSchema(GenerateSchemaEventArgs $event): void
    {
        $connection = $event->getEntityManager()->getConnection();
        [$schema, $database] = [$event->getSchema(), $connection->createSchemaManager()];
        [$tables, $sequences] = [$database->listTableNames(), []];
        $tables = array_combine(array_map(self::folded(...), $tables), $tables);
        foreach ($schema->getTables() as $table) {
            $names = $table->getPrimaryKey()?->getColumns() ?? [];
            $key = count($names) === 1 ? $table->getColumn($names[0]) : null;
            $name = $tables[self::folded($table->getShortestName($schema->getName()))] ?? null;
            if ($name === null || !$key?->getType() instanceof SnowflakeType) {
                continue;
            }
            foreach ($database->listTableColumns($name) as $live) {
                if (strcasecmp($live->getName(), $key->getName()) === 0) {
                    $sequences[] = self::keepDefault($key, $live) ?? "{$name}_{$key->getName()}_seq";
                }
            }
        }
        if ($sequences && $connection->getDatabasePlatform() instanceof PostgreSQLPlatform) {
            self::keepSequences($schema, $database, array_map(self::folded(...), $sequences));
        }
    }

    /** Doctrine compares names without their quotes or their case. */
    private static function folded(string $name): string
    {
        return strtolower(str_replace(['"', '`'], '', $name));
    }

    /** @return ?string The sequence that the default draws from. */
    private static function keepDefault(Column $key, Column $live): ?string
    {
        $live->getAutoincrement() && $key->setAutoincrement(true);
        $default = $live->getDefault();
        if (!is_string($default) || is_numeric($default)) {
            return null;
        }
        // Doctrine quotes a default by the column's type. With different types, it would see a change.
        $live->getType() instanceof BigIntType && $key->setType($live->getType());
        // In SQL that creates the table anew, Doctrine would write the default as a text.
        $key->setDefault($default)->setColumnDefinition('BIGINT NOT NULL');
        // DBAL 4.2 gives the sequence's name alone, without the call around it.
        return preg_match("/\('(.+)'::regclass\)$/", $default, $match) ? $match[1] : $default;
    }

    /** @param list<string> $names As folded() gives them. */
    private static function keepSequences(Schema $schema, AbstractSchemaManager $database, array $names): void
    {
        foreach ($database->listSequences() as $sequence) {
            $name = $sequence->getName();
            $isKept = in_array(self::folded($sequence->getShortestName($schema->getName())), $names, true);
            if ($isKept && !$schema->hasSequence($name)) {
                $schema->createSequence($name, $sequence->getAllocationSize(), $sequence->getInitialValue());
            }
        }
        // This schema holds the default's functions. If it were left out, each migration's down() would create it.
        if (in_array('uniflake', $database->listSchemaNames(), true) && !$schema->hasNamespace('uniflake')) {
            $schema->createNamespace('uniflake');
        }
    }
}
