<?php

declare(strict_types=1);

namespace Uniflake\Internal;

/**
 * The variable through which child processes get this request's settings, or are refused a random node.
 *
 * @internal
 */
final class Children
{
    private const VARIABLE = 'UNIFLAKE_CONFIGURED';
    /** The library's word for a node that comes from a framework. A child that boots the framework has its own. */
    private const WITHHELD = '&database=withheld';

    private static bool $isWithheld = false;

    /**
     * For a framework as it boots, so it does without the library.
     *
     * @param array<mixed> $settings The framework's.
     * @param bool $hasDatabase Whether its database can be the store.
     */
    public static function followFramework(#[\SensitiveParameter] array $settings, bool $hasDatabase): void
    {
        $node = $settings['node'] ?? '';
        $hasChoice = !\in_array($node, ['', false], true) || !empty($settings['store']);
        self::$isWithheld = $node !== 'random' && ($hasChoice || $hasDatabase);
        // What a parent withheld would otherwise stop a child that has booted with SQLite.
        if (isset($_SERVER[self::VARIABLE])) {
            $_SERVER[self::VARIABLE] = str_replace(self::WITHHELD, '', $_SERVER[self::VARIABLE]);
        }
        $text = (string) ($_ENV[self::VARIABLE] ?? getenv(self::VARIABLE));
        if (self::$isWithheld || $text !== '') {
            self::tell(str_replace(self::WITHHELD, '', $text));
        }
    }

    /** PHP undoes both when the request ends. With threads, putenv() would reach other requests. */
    public static function tell(string $text): void
    {
        $_ENV[self::VARIABLE] = $text .= self::$isWithheld ? self::WITHHELD : '';
        if (!\PHP_ZTS || \PHP_SAPI === 'cli') {
            function_exists('putenv') && putenv(self::VARIABLE . "=$text");
        }
    }
}
