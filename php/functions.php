<?php

declare(strict_types=1);

namespace Uniflake;

// phpcs:disable PSR1.Files.SideEffects

// Another copy of the package may have been loaded already.
if (!\function_exists('Uniflake\uniqid')) {
    /** @internal Tells preloaded classes which copy this application has. */
    \define('UNIFLAKE_PACKAGE_DIRECTORY', __DIR__);

    /**
     * PHP's uniqid(), without the repeats. `use function Uniflake\uniqid;` is the whole migration.
     *
     * @param string|null $prefix Goes before the ID.
     * @param bool|null $more_entropy Chooses the form of 23 characters over that of 13.
     * @return non-empty-string
     * @throws UniflakeException If the settings, the clock, the state file or the store cannot assure a unique ID.
     */
    function uniqid(?string $prefix = '', ?bool $more_entropy = false): string
    {
        return Internal\DropIn::uniqid($prefix, $more_entropy, \func_num_args());
    }
}
