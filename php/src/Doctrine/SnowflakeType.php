<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Doctrine\DBAL\Platforms\AbstractPlatform;
use Doctrine\DBAL\Types\ConversionException;
use Doctrine\DBAL\Types\Type;
use Uniflake\Internal\Keys;

/**
 * A BIGINT in the database, and a string in PHP and so in JSON.
 *
 * It does not extend BigIntType, which gives a string in DBAL 3 and an int in DBAL 4.
 */
final class SnowflakeType extends Type
{
    public const NAME = 'snowflake';

    /** @param array<string, mixed> $column */
    public function getSQLDeclaration(array $column, AbstractPlatform $platform): string
    {
        return $platform->getBigIntTypeDeclarationSQL($column);
    }

    public function convertToPHPValue(mixed $value, AbstractPlatform $platform): ?string
    {
        return $value === null ? null : (string) $value;
    }

    /** @throws ConversionException If the value is no key. MySQL would read "12abc" as 12. */
    public function convertToDatabaseValue(mixed $value, AbstractPlatform $platform): ?string
    {
        return $value === null ? null : (string) (Keys::parse($value) ?? throw new ConversionException(sprintf(
            'Could not convert this %s to a snowflake, which is an int or decimal text from 0 to %d.',
            get_debug_type($value),
            PHP_INT_MAX,
        )));
    }

    /** Only DBAL 3 asks for this. */
    public function getName(): string
    {
        return self::NAME;
    }

    /** Without the comment, DBAL 3 finds a change in every schema diff on PostgreSQL. */
    public function requiresSQLCommentHint(AbstractPlatform $platform): bool
    {
        return true;
    }
}
