<?php

declare(strict_types=1);

// uniflake's settings in Laravel. A null leaves a setting to the machine's file, or at its default.

return [
    // The machine's settings file, if it is not /etc/uniflake.toml.
    'config' => env('UNIFLAKE_CONFIG'),

    'layout' => env('UNIFLAKE_LAYOUT'),

    // With neither of these, each machine leases its node from the default database.
    // `config:cache` records the node, so never copy that cache from one machine to another.
    'node' => env('UNIFLAKE_NODE'),
    'store' => env('UNIFLAKE_STORE'),
    'pool' => env('UNIFLAKE_POOL'),

    // True refuses a random node that nobody asked for.
    'strict' => env('UNIFLAKE_STRICT'),

    // Accepted, but has no effect.
    'max_nodes' => env('UNIFLAKE_MAX_NODES'),

    // Needed for a node that artisan and php-fpm share while they run as different users.
    'state_dir' => env('UNIFLAKE_STATE_DIR'),

    'max_lead_ms' => env('UNIFLAKE_MAX_LEAD_MS'),
    'lease_ms' => env('UNIFLAKE_LEASE_MS'),
    'store_timeout_ms' => env('UNIFLAKE_STORE_TIMEOUT_MS'),
    'max_skew_ms' => env('UNIFLAKE_MAX_SKEW_MS'),
    'after' => env('UNIFLAKE_AFTER'),

    // The keys of models that have a $publicIdPrefix: hex, in a list or with commas between them.
    // The last one encodes and all of them decode, so only ever append one.
    'public_id_keys' => env('UNIFLAKE_PUBLIC_ID_KEYS'),
];
