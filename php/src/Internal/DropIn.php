<?php

declare(strict_types=1);

namespace Uniflake\Internal;

use Uniflake\Uniflake;

/**
 * Takes its arguments as PHP's own uniqid() does.
 *
 * @internal
 */
final class DropIn
{
    public static function uniqid(?string $prefix, ?bool $moreEntropy, int $argumentCount): string
    {
        // PHP lets a function that is written in PHP take surplus arguments, but not one of its own.
        if ($argumentCount > 2) {
            throw new \ArgumentCountError("uniqid() expects at most 2 arguments, $argumentCount given");
        }
        $prefix ??= self::deprecateNull('#1 ($prefix) of type string', '');
        $moreEntropy ??= self::deprecateNull('#2 ($more_entropy) of type bool', false);
        // PHP's own stops at a NUL byte.
        return Uniflake::uniqid(\str_contains($prefix, "\0") ? strstr($prefix, "\0", true) : $prefix, $moreEntropy);
    }

    /** Only PHP itself can raise E_DEPRECATED, so this stays silent where that level is turned off. */
    private static function deprecateNull(string $parameter, string|bool $default): string|bool
    {
        if (error_reporting() & E_DEPRECATED) {
            trigger_error("uniqid(): Passing null to parameter $parameter is deprecated", E_USER_DEPRECATED);
        }
        return $default;
    }
}
