<?php

declare(strict_types=1);

namespace Uniflake\Laravel\Relations;

/** @internal */
final class BelongsToMany extends \Illuminate\Database\Eloquent\Relations\BelongsToMany
{
    use PivotKeys;
}
