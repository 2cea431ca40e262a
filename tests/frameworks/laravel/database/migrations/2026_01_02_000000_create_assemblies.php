<?php

declare(strict_types=1);

use Illuminate\Database\Migrations\Migration;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Support\Facades\Schema;

return new class extends Migration {
    public function up(): void
    {
        Schema::create('assemblies', function (Blueprint $table) {
            $table->unsignedBigInteger('id')->primary();
            $table->string('item');
            $table->nullableMorphs('owner');
            foreach (['parent_id', 'order_id', 'sold_in', 'tag_id'] as $column) {
                $table->foreignId($column)->nullable();
            }
        });
        Schema::create('tags', function (Blueprint $table) {
            $table->id();
            $table->foreignId('tweet');
            $table->foreignId('first_use');
        });
        Schema::create('holders', function (Blueprint $table) {
            $table->foreignId('customer_id');
            $table->morphs('holder');
        });
        foreach (['order', 'tag'] as $other) {
            Schema::create("assembly_$other", function (Blueprint $table) use ($other) {
                $table->foreignId('assembly_id');
                $table->foreignId("{$other}_id");
            });
        }
    }
};
