<?php

declare(strict_types=1);

namespace Uniflake\Symfony\Validator;

use Symfony\Component\Validator\Constraint;
use Symfony\Component\Validator\ConstraintValidator;
use Symfony\Component\Validator\Exception\UnexpectedTypeException;
use Uniflake\Internal\Keys;
use Uniflake\Symfony\EntityKeys;

/**
 * Checks the Snowflake constraint.
 *
 * @internal
 */
final class SnowflakeValidator extends ConstraintValidator
{
    public function __construct(private readonly EntityKeys $keys)
    {
    }

    public function validate(mixed $value, Constraint $constraint): void
    {
        if (!$constraint instanceof Snowflake) {
            throw new UnexpectedTypeException($constraint, Snowflake::class);
        }
        $public = $constraint->of === null ? null : $this->keys->publicIdsOf($constraint->of);
        if ($value !== null && Keys::parse($value, $public) === null) {
            $this->context->buildViolation($constraint->message)->addViolation();
        }
    }
}
