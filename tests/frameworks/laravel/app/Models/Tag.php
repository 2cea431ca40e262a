<?php

declare(strict_types=1);

namespace App\Models;

use Illuminate\Database\Eloquent\Model;
use Uniflake\Laravel\AsSnowflake;

/** Its key is an ordinary auto-increment. */
class Tag extends Model
{
    public $timestamps = false;
    protected $guarded = [];
    protected $casts = ['tweet' => AsSnowflake::class, 'first_use' => AsSnowflake::class . ':' . Order::class];

    public function assemblies()
    {
        return $this->belongsToMany(Assembly::class);
    }
}
