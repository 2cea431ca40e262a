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
    /** Tells a child that the node comes from a framework, so that it is refused a random one. */
    private const WITHHELD = '&database=withheld';
    /** What tell() adds for a framework. A process that boots the framework has its own, and must not inherit these. */
    private const ADDED = '/^layout=[^&]*&variables=&|' . self::WITHHELD . '/';

    /** The framework's setting, until configure() replaces it. */
    public static mixed $layout = null;

    private static bool $isWithheld = false;

    /**
     * A framework calls this as it boots, so it must not load the library.
     *
     * @param array<mixed> $settings The framework's.
     * @param bool $hasDatabase Whether its database can be the store.
     */
    public static function followFramework(#[\SensitiveParameter] array $settings, bool $hasDatabase): void
    {
        $node = $settings['node'] ?? '';
        $hasChoice = !\in_array($node, ['', false], true) || !empty($settings['store']);
        self::$isWithheld = $node !== 'random' && ($hasChoice || $hasDatabase);
        if (isset($_SERVER[self::VARIABLE])) {
            $_SERVER[self::VARIABLE] = preg_replace(self::ADDED, '', $_SERVER[self::VARIABLE]);
        }
        $text = (string) ($_ENV[self::VARIABLE] ?? getenv(self::VARIABLE));
        if (self::$isWithheld || self::$layout || $text !== '') {
            self::tell(preg_replace(self::ADDED, '', $text));
        }
    }

    /** PHP undoes this when the request ends. With threads, putenv() would reach other requests. */
    public static function tell(string $text): void
    {
        $layout = \is_string(self::$layout) || self::$layout instanceof \Stringable ? (string) self::$layout : '';
        // A URL that was put here by mistake may hold a password.
        if ($layout !== '' && !str_contains($layout, '://')) {
            // With no hashes after `variables=`, a child's own UNIFLAKE_LAYOUT wins.
            $text = 'layout=' . urlencode($layout) . "&variables=&$text";
        }
        $_ENV[self::VARIABLE] = $text .= self::$isWithheld ? self::WITHHELD : '';
        if ((!\PHP_ZTS || \PHP_SAPI === 'cli') && function_exists('putenv')) {
            putenv(self::VARIABLE . "=$text");
        }
    }
}
