<?php

declare(strict_types=1);

namespace Uniflake\Internal;

/**
 * The environment variables that the library reads. Written by `make header`.
 *
 * @internal
 */
final class Variables
{
    public const NAMES = [
        'UNIFLAKE_LAYOUT',
        'UNIFLAKE_NODE',
        'UNIFLAKE_STORE',
        'UNIFLAKE_POOL',
        'UNIFLAKE_STATE_DIR',
        'UNIFLAKE_MAX_LEAD_MS',
        'UNIFLAKE_LEASE_MS',
        'UNIFLAKE_STORE_TIMEOUT_MS',
        'UNIFLAKE_MAX_SKEW_MS',
        'UNIFLAKE_AFTER',
        'UNIFLAKE_MAX_NODES',
        'UNIFLAKE_STRICT',
        'UNIFLAKE_CONFIG',
        'KUBERNETES_SERVICE_HOST',
        'ECS_CONTAINER_METADATA_URI',
        'ECS_CONTAINER_METADATA_URI_V4',
        'AWS_EXECUTION_ENV',
        'AWS_LAMBDA_FUNCTION_NAME',
        'K_SERVICE',
        'CLOUD_RUN_JOB',
        'CLOUD_RUN_WORKER_POOL',
        'DYNO',
        'CF_INSTANCE_INDEX',
        'NOMAD_ALLOC_INDEX',
        'FLY_MACHINE_ID',
        'RENDER_INSTANCE_ID',
        'RAILWAY_REPLICA_ID',
        'VERCEL',
        'WEBSITE_INSTANCE_ID',
        'CONTAINER_APP_REPLICA_NAME',
        'GAE_INSTANCE',
        'UNIFLAKE_FRAMEWORK_DATABASE',
        'UNIFLAKE_CONFIGURED',
    ];
    public const OF_LAYOUT = [
        'UNIFLAKE_LAYOUT',
        'UNIFLAKE_CONFIG',
        'UNIFLAKE_CONFIGURED',
    ];
    public const INTERNAL = [
        'UNIFLAKE_CONFIGURED',
        'UNIFLAKE_FRAMEWORK_DATABASE',
    ];
}
