<?php

declare(strict_types=1);

namespace Uniflake\Symfony\Validator;

use Symfony\Component\Validator\Constraint;

/**
 * The value is null, or an ID that fits a BIGINT. It does not ask the database.
 */
#[\Attribute(\Attribute::TARGET_PROPERTY | \Attribute::TARGET_METHOD | \Attribute::IS_REPEATABLE)]
final class Snowflake extends Constraint
{
    /**
     * @param ?class-string $of If this class has a prefix, the value must be one of its public IDs.
     * @param ?list<string> $groups
     */
    public function __construct(
        public ?string $of = null,
        public string $message = 'This value is not a valid ID.',
        ?array $groups = null,
        mixed $payload = null,
    ) {
        parent::__construct(null, $groups, $payload);
    }
}
