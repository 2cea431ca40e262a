<?php

declare(strict_types=1);

namespace Uniflake\Doctrine;

use Uniflake\Internal\Database;

/**
 * Hides the store's tables and the sequences of `uniflake sql` from Doctrine's schema tools, which
 * would propose to drop them. The bundle installs it. Elsewhere, pass it to setSchemaAssetsFilter().
 */
final class SchemaFilter
{
    /** @param string|object $asset A table or a sequence, or its name. */
    public function __invoke(string|object $asset): bool
    {
        $name = is_string($asset) ? $asset : $asset->getName();
        return !preg_match('/(^|\.)(' . Database::TABLES . '|uniflake_e\d+_k\d+_s\d+_\w+)$/', $name);
    }
}
