<?php

declare(strict_types=1);

namespace Uniflake\Laravel\Relations;

/** @internal */
final class MorphToMany extends \Illuminate\Database\Eloquent\Relations\MorphToMany
{
    use PivotKeys;
}
