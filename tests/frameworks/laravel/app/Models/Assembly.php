<?php

declare(strict_types=1);

namespace App\Models;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations\BelongsTo;
use Uniflake\Laravel\HasSnowflakeKey;

/** It has a foreign key of every kind. */
class Assembly extends Model
{
    use HasSnowflakeKey;

    public $timestamps = false;
    protected $guarded = [];

    public function parts()
    {
        return $this->hasMany(Assembly::class, 'parent_id');
    }

    public function firstSale(): BelongsTo
    {
        return $this->belongsTo(Order::class, 'sold_in');
    }

    public function orders()
    {
        return $this->belongsToMany(Order::class);
    }

    public function owner()
    {
        return $this->morphTo();
    }

    public function customers()
    {
        return $this->morphToMany(Customer::class, 'holder');
    }

    public function tags()
    {
        return $this->belongsToMany(Tag::class);
    }
}
