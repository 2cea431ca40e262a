<?php

declare(strict_types=1);

namespace Uniflake;

// Another copy of the package may have been loaded already.
if (!\function_exists('Uniflake\uniqid')) {
    /**
     * PHP's uniqid(), without the repeats. `use function Uniflake\uniqid;` is the whole migration.
     */
    function uniqid(?string $prefix = '', ?bool $more_entropy = false): string
    {
        return Internal\DropIn::uniqid($prefix, $more_entropy);
    }
}
