// Private to the PHP package; C programs include uniflake.h. Written by `make header`.
typedef struct uniflake_backfill uniflake_backfill;
typedef struct uniflake_cipher uniflake_cipher;
typedef struct uniflake_counter uniflake_counter;
typedef struct uniflake_daily_counter uniflake_daily_counter;
typedef struct uniflake_generator uniflake_generator;
typedef struct uniflake_public_ids uniflake_public_ids;
typedef struct uniflake_settings uniflake_settings;
typedef int32_t uniflake_result;
typedef struct uniflake_decoded {
  uint64_t id;
  uint64_t unix_ms;
  uint64_t node;
  uint64_t sequence;
} uniflake_decoded;
typedef void (*uniflake_warning_handler)(const char *message, void *context);
uniflake_result uniflake_backfill_new(const struct uniflake_settings *settings,
                                      struct uniflake_backfill **out);
uniflake_result uniflake_backfill_id_at(const struct uniflake_backfill *backfill,
                                        int64_t unix_ms,
                                        uint64_t *out);
uniflake_result uniflake_backfill_ids_at(const struct uniflake_backfill *backfill,
                                         const int64_t *unix_ms,
                                         uint64_t *out,
                                         size_t count);
uniflake_result uniflake_backfill_id_at_for(const struct uniflake_backfill *backfill,
                                            int64_t unix_ms,
                                            uint64_t value,
                                            uint64_t *out);
uniflake_result uniflake_backfill_ids_at_for(const struct uniflake_backfill *backfill,
                                             const int64_t *unix_ms,
                                             const uint64_t *values,
                                             uint64_t *out,
                                             size_t count);
uniflake_result uniflake_backfill_layout(const struct uniflake_backfill *backfill, char **out);
void uniflake_backfill_free(struct uniflake_backfill *backfill);
uniflake_result uniflake_cipher_new(const char *key,
                                    size_t key_size,
                                    const char *tweak,
                                    size_t tweak_size,
                                    uint32_t bits,
                                    struct uniflake_cipher **out);
uniflake_result uniflake_cipher_from_hex(const char *key,
                                         const char *tweak,
                                         size_t tweak_size,
                                         uint32_t bits,
                                         struct uniflake_cipher **out);
uniflake_result uniflake_cipher_encrypt(const struct uniflake_cipher *cipher,
                                        uint64_t id,
                                        uint64_t *out);
uniflake_result uniflake_cipher_decrypt(const struct uniflake_cipher *cipher,
                                        uint64_t id,
                                        uint64_t *out);
void uniflake_cipher_free(struct uniflake_cipher *cipher);
int uniflake_main(int argc, const char *const *argv);
void uniflake_string_free(char *string);
uniflake_result uniflake_daily_counter_new(const struct uniflake_settings *settings,
                                           const char *name,
                                           const char *tz,
                                           struct uniflake_daily_counter **out);
uniflake_result uniflake_daily_counter_next_string(const struct uniflake_daily_counter *counter,
                                                   char *out,
                                                   size_t size);
uniflake_result uniflake_daily_counter_parse(const char *number, char *out, size_t size);
void uniflake_daily_counter_free(struct uniflake_daily_counter *counter);
uniflake_result uniflake_configure(const struct uniflake_settings *settings);
uniflake_result uniflake_next_id(uint64_t *out);
uniflake_result uniflake_next_ids(uint64_t *out, size_t count);
uniflake_result uniflake_next_id_for(uint64_t value, uint64_t *out);
uniflake_result uniflake_next_ids_for(uint64_t value, uint64_t *out, size_t count);
uniflake_result uniflake_next_string(char *out, size_t size);
uniflake_result uniflake_next_base32(char *out, size_t size);
uniflake_result uniflake_uniqid(const char *prefix, bool more_entropy, char *out, size_t size);
uniflake_result uniflake_status(char **out);
uniflake_result uniflake_begin_fake(void);
uniflake_result uniflake_end_fake(void);
uniflake_result uniflake_set_fake_time(const int64_t *unix_ms);
uniflake_result uniflake_generator_new(const struct uniflake_settings *settings,
                                       struct uniflake_generator **out);
void uniflake_generator_free(struct uniflake_generator *generator);
uniflake_result uniflake_generator_next_id(const struct uniflake_generator *generator,
                                           uint64_t *out);
uniflake_result uniflake_generator_next_spaced_id(const struct uniflake_generator *generator,
                                                  uint64_t *out);
uint64_t uniflake_generator_try_next_id(const struct uniflake_generator *generator);
uniflake_result uniflake_generator_next_ids(const struct uniflake_generator *generator,
                                            uint64_t *out,
                                            size_t count);
uniflake_result uniflake_generator_next_id_for(const struct uniflake_generator *generator,
                                               uint64_t value,
                                               uint64_t *out);
uint64_t uniflake_generator_try_next_id_for(const struct uniflake_generator *generator,
                                            uint64_t value);
uniflake_result uniflake_generator_next_ids_for(const struct uniflake_generator *generator,
                                                uint64_t value,
                                                uint64_t *out,
                                                size_t count);
uniflake_result uniflake_generator_next_string(const struct uniflake_generator *generator,
                                               char *out,
                                               size_t size);
uniflake_result uniflake_generator_next_base32(const struct uniflake_generator *generator,
                                               char *out,
                                               size_t size);
uniflake_result uniflake_generator_uniqid(const struct uniflake_generator *generator,
                                          const char *prefix,
                                          bool more_entropy,
                                          char *out,
                                          size_t size);
bool uniflake_generator_try_uniqid(const struct uniflake_generator *generator,
                                   bool more_entropy,
                                   char *out,
                                   size_t size);
uniflake_result uniflake_generator_layout(const struct uniflake_generator *generator, char **out);
uniflake_result uniflake_generator_status(const struct uniflake_generator *generator, char **out);
size_t uniflake_max_batch(void);
uniflake_result uniflake_decode(uint64_t id, const char *layout, struct uniflake_decoded *out);
uniflake_result uniflake_decode_json(uint64_t id, const char *layout, char **out);
uniflake_result uniflake_compose(int64_t unix_ms,
                                 const char *node,
                                 uint64_t sequence,
                                 const char *layout,
                                 uint64_t *out);
uniflake_result uniflake_layout_json(const struct uniflake_settings *settings, char **out);
uniflake_result uniflake_layout_shifts(const char *layout, char **out);
uniflake_result uniflake_min_id_at(int64_t unix_ms, const char *layout, uint64_t *out);
uniflake_result uniflake_max_id_at(int64_t unix_ms, const char *layout, uint64_t *out);
uniflake_result uniflake_parse_time(const char *time, int64_t *out);
uniflake_result uniflake_parse_id(const char *decimal, uint64_t *out);
uniflake_result uniflake_parse_key(const char *decimal, uint64_t *out);
uniflake_result uniflake_to_base32(uint64_t id, char *out, size_t size);
uniflake_result uniflake_from_base32(const char *base32, uint64_t *out);
uniflake_result uniflake_to_dated(uint64_t id,
                                  const char *tz,
                                  const char *layout,
                                  char *out,
                                  size_t size);
uniflake_result uniflake_from_dated(const char *dated,
                                    const char *tz,
                                    const char *layout,
                                    uint64_t *out);
uniflake_result uniflake_uuid4(char *out, size_t size);
uniflake_result uniflake_uuid7(char *out, size_t size);
uniflake_result uniflake_object_id(char *out, size_t size);
uniflake_result uniflake_time_of(const char *id, uint64_t *out_unix_us);
uniflake_result uniflake_public_ids_new(const char *prefix,
                                        const char *const *keys,
                                        const size_t *key_sizes,
                                        size_t key_count,
                                        struct uniflake_public_ids **out);
uniflake_result uniflake_public_ids_encode(const struct uniflake_public_ids *public_ids,
                                           uint64_t id,
                                           char *out,
                                           size_t size);
uniflake_result uniflake_public_ids_decode(const struct uniflake_public_ids *public_ids,
                                           const char *encoded,
                                           uint64_t *out);
uniflake_result uniflake_public_ids_prefix(const struct uniflake_public_ids *public_ids,
                                           char *out,
                                           size_t size);
void uniflake_public_ids_free(struct uniflake_public_ids *public_ids);
void uniflake_begin_request(void);
int64_t uniflake_request_first_id(struct uniflake_settings *settings);
struct uniflake_settings *uniflake_settings_new(void);
uniflake_result uniflake_settings_set(struct uniflake_settings *settings,
                                      const char *name,
                                      const char *value);
uniflake_result uniflake_settings_set_typed(struct uniflake_settings *settings,
                                            const char *name,
                                            const char *type_name,
                                            const char *value);
uniflake_result uniflake_settings_set_variable(struct uniflake_settings *settings,
                                               const char *name,
                                               const char *value);
void uniflake_settings_free(struct uniflake_settings *settings);
const char *uniflake_last_error(void);
const char *uniflake_last_error_reason(void);
const char *uniflake_error_kind(uniflake_result result);
const char *uniflake_version(void);
uint32_t uniflake_fingerprint(void);
uniflake_result uniflake_init_store(const struct uniflake_settings *settings, const char *nodes);
uniflake_result uniflake_init_store_if_missing(const struct uniflake_settings *settings,
                                               const char *nodes);
uniflake_result uniflake_recover_store(const struct uniflake_settings *settings,
                                       const char *nodes,
                                       int64_t *out_unix_ms);
uniflake_result uniflake_store_ddl(const char *store, char **out);
uniflake_result uniflake_create_counter(const struct uniflake_settings *settings,
                                        const char *name,
                                        const char *mode,
                                        uint64_t start,
                                        uint64_t block);
uniflake_result uniflake_create_counter_if_missing(const struct uniflake_settings *settings,
                                                   const char *name,
                                                   const char *mode,
                                                   uint64_t start,
                                                   uint64_t block);
uniflake_result uniflake_counter_new(const struct uniflake_settings *settings,
                                     const char *name,
                                     const char *mode,
                                     struct uniflake_counter **out);
uniflake_result uniflake_counter_next_id(const struct uniflake_counter *counter, uint64_t *out);
uint64_t uniflake_counter_try_next_id(const struct uniflake_counter *counter);
uniflake_result uniflake_counter_next_ids(const struct uniflake_counter *counter,
                                          uint64_t *out,
                                          size_t count);
void uniflake_counter_free(struct uniflake_counter *counter);
uniflake_result uniflake_thread_defer(const struct uniflake_settings *settings);
uniflake_result uniflake_thread_configure(const struct uniflake_settings *settings, char **out);
uniflake_result uniflake_thread_prepare_store(void);
int64_t uniflake_thread_next_signed(void);
uint64_t uniflake_thread_try_next_id(void);
uint64_t uniflake_thread_try_next_id_for(uint64_t value);
uniflake_result uniflake_thread_generator(struct uniflake_generator **out);
void uniflake_set_warning_handler(uniflake_warning_handler handler, void *context);
const char *uniflake_take_warning(void);
