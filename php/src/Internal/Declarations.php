<?php

declare(strict_types=1);

namespace Uniflake\Internal;

/**
 * What this package expects of the library. Written by `make header`.
 *
 * @internal
 */
final class Declarations
{
    public const FINGERPRINT = 1943380117;
    public const FIRST_ID = <<<'C'
        void uniflake_begin_request(void);
        uint32_t uniflake_fingerprint(void);
        int64_t uniflake_request_first_id(void *settings);
        void uniflake_settings_free(void *settings);
        void *uniflake_settings_new(void);
        int32_t uniflake_settings_set_typed(void *settings, const char *name, const char *type_name, const char *value);
        int32_t uniflake_settings_set_variable(void *settings, const char *name, const char *value);
        const char *uniflake_take_warning(void);
        int64_t uniflake_thread_next_signed(void);
        uint64_t uniflake_thread_try_next_id(void);
        uint64_t uniflake_thread_try_next_id_for(uint64_t value);
        C;
}
