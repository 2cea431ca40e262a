<?php

declare(strict_types=1);

// Replaces the global uniqid() for all code, with these lines in php.ini:
//
//     disable_functions=uniqid
//     auto_prepend_file=/path/to/php/prepend.php
//
// Until the first call it loads nothing, and it leaves no variable or autoloader behind.

if (!function_exists('uniqid')) {
    function uniqid(?string $prefix = '', ?bool $more_entropy = false): string
    {
        // The application's own copy is used if it has loaded one. If not, all of this copy is
        // loaded now, so that an autoloader which comes later cannot mix two versions.
        if (!class_exists(Uniflake\Internal\DropIn::class, false) && !function_exists('Uniflake\uniqid')) {
            // Interfaces and the exceptions' parent come before the classes that need them.
            $files = [
                ...glob(__DIR__ . '/src/*Interface.php'),
                __DIR__ . '/src/UniflakeException.php',
                ...glob(__DIR__ . '/src/*.php'),
                ...glob(__DIR__ . '/src/Internal/*.php'),
            ];
            foreach ($files as $file) {
                $class = 'Uniflake' . strtr(substr($file, strlen(__DIR__ . '/src'), -strlen('.php')), '/', '\\');
                class_exists($class, false) || interface_exists($class, false) || require $file;
            }
        }
        return Uniflake\Internal\DropIn::uniqid($prefix, $more_entropy, func_num_args());
    }
}
