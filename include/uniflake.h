// uniflake: snowflake IDs that do not repeat. Written by cbindgen; run `make header` to update.
//
// - A function that can fail returns UNIFLAKE_OK or an error code, and writes to `out` only on
//   success. uniflake_last_error() then gives the cause.
// - A null pointer is an error, unless the function says that it takes one. The _free functions
//   take null. Any other pointer must be valid, and a handle must not be used once it is freed.
// - Text is UTF-8 and ends in NUL. `size` is the size of the caller's buffer, NUL included.
//   Text that comes through a `char **out` is released with uniflake_string_free().
// - Every function may be called from any thread, and after a fork. Only a uniflake_settings
//   must not be changed while another thread uses it.

#ifndef UNIFLAKE_H
#define UNIFLAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Unique IDs that carry past times. Threads may share one.
typedef struct uniflake_backfill uniflake_backfill;

// Maps IDs one-to-one onto others of the same width, with NIST FF1 over AES.
typedef struct uniflake_cipher uniflake_cipher;

// Small increasing integers from a database. Threads may share one, and it survives a fork.
typedef struct uniflake_counter uniflake_counter;

// Short order numbers such as "261226-00042-3": the date, the day's count and a check digit.
// Threads may share one.
typedef struct uniflake_daily_counter uniflake_daily_counter;

// A source of snowflake IDs. Threads may share one, and it keeps working in a forked child.
typedef struct uniflake_generator uniflake_generator;

// Writes IDs as a prefix, "_" and 17 characters that reveal neither time nor volume.
typedef struct uniflake_public_ids uniflake_public_ids;

// Settings for a generator, a counter or a store. Where a function takes them, null means none:
// everything then comes from the `UNIFLAKE_` environment variables and the settings file.
typedef struct uniflake_settings uniflake_settings;

// `UNIFLAKE_OK`, or one of the `UNIFLAKE_ERROR_` codes.
typedef int32_t uniflake_result;

// What an ID says under a layout.
typedef struct uniflake_decoded {
  // The ID itself.
  uint64_t id;
  // The start of its tick, in milliseconds since 1970.
  uint64_t unix_ms;
  // All parts of its node as one number.
  uint64_t node;
  // Its place within the tick.
  uint64_t sequence;
} uniflake_decoded;

// Receives a warning, whose text is valid until it returns. It may call this library.
typedef void (*uniflake_warning_handler)(const char *message, void *context);

// The call succeeded.
#define UNIFLAKE_OK 0

// An argument is null, malformed or out of range.
#define UNIFLAKE_ERROR_INVALID_INPUT 1

// A setting is malformed, or at odds with another.
#define UNIFLAKE_ERROR_CONFIG 2

// The clock is too far off to work with.
#define UNIFLAKE_ERROR_CLOCK 3

// The state directory or file cannot be used.
#define UNIFLAKE_ERROR_STATE 4

// The node is in use by another stream of IDs.
#define UNIFLAKE_ERROR_NODE_CONFLICT 5

// The store cannot be reached, is not set up, or refused the request.
#define UNIFLAKE_ERROR_STORE 6

// A layout, counter or pool of nodes has run out.
#define UNIFLAKE_ERROR_EXHAUSTED 7

// A bug in uniflake.
#define UNIFLAKE_ERROR_INTERNAL 8

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `settings` must set "node", to one that has never issued live IDs. It may call the store.
uniflake_result uniflake_backfill_new(const struct uniflake_settings *settings,
                                      struct uniflake_backfill **out);

// `uniflake_backfill_ids_at` for one time.
uniflake_result uniflake_backfill_id_at(const struct uniflake_backfill *backfill,
                                        int64_t unix_ms,
                                        uint64_t *out);

// An ID for each of `count` past times, at most 1,000,000. They may be in any order, but none may
// be before the second that an earlier call reached.
uniflake_result uniflake_backfill_ids_at(const struct uniflake_backfill *backfill,
                                         const int64_t *unix_ms,
                                         uint64_t *out,
                                         size_t count);

// `uniflake_backfill_ids_at_for` for one time.
uniflake_result uniflake_backfill_id_at_for(const struct uniflake_backfill *backfill,
                                            int64_t unix_ms,
                                            uint64_t value,
                                            uint64_t *out);

// `uniflake_backfill_ids_at` for a layout with an `@` field. `values` has one for each time.
uniflake_result uniflake_backfill_ids_at_for(const struct uniflake_backfill *backfill,
                                             const int64_t *unix_ms,
                                             const uint64_t *values,
                                             uint64_t *out,
                                             size_t count);

// The layout of its IDs, in its text form.
uniflake_result uniflake_backfill_layout(const struct uniflake_backfill *backfill, char **out);

// Releases a back-fill.
void uniflake_backfill_free(struct uniflake_backfill *backfill);

// `key` is 16, 24 or 32 raw bytes, and `tweak` up to 256. `bits` is 20 to 64, usually 63.
uniflake_result uniflake_cipher_new(const char *key,
                                    size_t key_size,
                                    const char *tweak,
                                    size_t tweak_size,
                                    uint32_t bits,
                                    struct uniflake_cipher **out);

// `uniflake_cipher_new` for a key that is written as 32, 48 or 64 hex digits.
uniflake_result uniflake_cipher_from_hex(const char *key,
                                         const char *tweak,
                                         size_t tweak_size,
                                         uint32_t bits,
                                         struct uniflake_cipher **out);

// The public form of an ID.
uniflake_result uniflake_cipher_encrypt(const struct uniflake_cipher *cipher,
                                        uint64_t id,
                                        uint64_t *out);

// The ID behind a public one.
uniflake_result uniflake_cipher_decrypt(const struct uniflake_cipher *cipher,
                                        uint64_t id,
                                        uint64_t *out);

// Releases a cipher.
void uniflake_cipher_free(struct uniflake_cipher *cipher);

// Releases a string that came through a `char **out`.
void uniflake_string_free(char *string);

// Opens a counter that `uniflake_create_counter` has set up. Its days are those of `tz`, which is
// a zone's name, or null for UTC.
uniflake_result uniflake_daily_counter_new(const struct uniflake_settings *settings,
                                           const char *name,
                                           const char *tz,
                                           struct uniflake_daily_counter **out);

// The next order number. Each is a trip to the store. 32 bytes hold it.
uniflake_result uniflake_daily_counter_next_string(const struct uniflake_daily_counter *counter,
                                                   char *out,
                                                   size_t size);

// Checks an order number that someone has typed, and writes it as it was issued. It ignores
// hyphens and spaces. 32 bytes hold it.
uniflake_result uniflake_daily_counter_parse(const char *number, char *out, size_t size);

// Releases a daily counter.
void uniflake_daily_counter_free(struct uniflake_daily_counter *counter);

// Replaces the default generator's settings. If they are refused, the former ones stay. The node
// or store stays unless these name one, and later generators that name none take it too.
uniflake_result uniflake_configure(const struct uniflake_settings *settings);

// `uniflake_generator_next_id` on the default generator.
uniflake_result uniflake_next_id(uint64_t *out);

// `uniflake_generator_next_ids` on the default generator.
uniflake_result uniflake_next_ids(uint64_t *out, size_t count);

// `uniflake_generator_next_id_for` on the default generator.
uniflake_result uniflake_next_id_for(uint64_t value, uint64_t *out);

// `uniflake_generator_next_ids_for` on the default generator.
uniflake_result uniflake_next_ids_for(uint64_t value, uint64_t *out, size_t count);

// `uniflake_generator_next_string` on the default generator.
uniflake_result uniflake_next_string(char *out, size_t size);

// `uniflake_generator_next_base32` on the default generator.
uniflake_result uniflake_next_base32(char *out, size_t size);

// `uniflake_generator_uniqid` on the default generator.
uniflake_result uniflake_uniqid(const char *prefix, bool more_entropy, char *out, size_t size);

// `uniflake_generator_status` on the default generator. It opens no state file.
uniflake_result uniflake_status(char **out);

// Checks the settings and opens the state file.
uniflake_result uniflake_generator_new(const struct uniflake_settings *settings,
                                       struct uniflake_generator **out);

// Releases a generator.
void uniflake_generator_free(struct uniflake_generator *generator);

// An ID: positive, and below 2^63.
uniflake_result uniflake_generator_next_id(const struct uniflake_generator *generator,
                                           uint64_t *out);

// `count` increasing IDs, at most 1,000,000.
uniflake_result uniflake_generator_next_ids(const struct uniflake_generator *generator,
                                            uint64_t *out,
                                            size_t count);

// An ID that holds `value` in the layout's field that is written with `@`, as in "@shard:6".
// Only the _for functions draw from such a layout, and they draw from no other.
uniflake_result uniflake_generator_next_id_for(const struct uniflake_generator *generator,
                                               uint64_t value,
                                               uint64_t *out);

// `count` increasing IDs for `value`, at most 1,000,000.
uniflake_result uniflake_generator_next_ids_for(const struct uniflake_generator *generator,
                                                uint64_t value,
                                                uint64_t *out,
                                                size_t count);

// An ID in decimal. 20 bytes hold it.
uniflake_result uniflake_generator_next_string(const struct uniflake_generator *generator,
                                               char *out,
                                               size_t size);

// An ID as 13 sortable characters. 14 bytes hold it.
uniflake_result uniflake_generator_next_base32(const struct uniflake_generator *generator,
                                               char *out,
                                               size_t size);

// `prefix`, which may be null, then PHP's uniqid() format. 24 bytes more than the prefix hold it.
uniflake_result uniflake_generator_uniqid(const struct uniflake_generator *generator,
                                          const char *prefix,
                                          bool more_entropy,
                                          char *out,
                                          size_t size);

// The generator's layout, in its text form.
uniflake_result uniflake_generator_layout(const struct uniflake_generator *generator, char **out);

// The generator's layout, node, state file, lead and lease, as a JSON object.
uniflake_result uniflake_generator_status(const struct uniflake_generator *generator, char **out);

// Takes an ID apart. Here and below, `layout` is a preset's name, the text form, or null for the
// default generator's.
uniflake_result uniflake_decode(uint64_t id, const char *layout, struct uniflake_decoded *out);

// `uniflake_decode` as a JSON object, which also has every field by name.
uniflake_result uniflake_decode_json(uint64_t id, const char *layout, char **out);

// The inverse of `uniflake_decode`. It makes no promise that the ID is unique. `node` is a number
// in decimal, or named parts such as "datacenter=1,worker=2". A layout's `@` field is one of them.
uniflake_result uniflake_compose(int64_t unix_ms,
                                 const char *node,
                                 uint64_t sequence,
                                 const char *layout,
                                 uint64_t *out);

// The layout that `settings` choose, as a JSON object: its epoch, tick, fields and limits.
uniflake_result uniflake_layout_json(const struct uniflake_settings *settings, char **out);

// The smallest ID of the tick that holds a time.
uniflake_result uniflake_min_id_at(int64_t unix_ms, const char *layout, uint64_t *out);

// The largest ID of the tick that holds a time.
uniflake_result uniflake_max_id_at(int64_t unix_ms, const char *layout, uint64_t *out);

// Reads an ID in strict decimal.
uniflake_result uniflake_parse_id(const char *decimal, uint64_t *out);

// An ID as 13 lower-case characters of Crockford's base32. 14 bytes hold it.
uniflake_result uniflake_to_base32(uint64_t id, char *out, size_t size);

// Reads 13 characters of Crockford's base32, in either case.
uniflake_result uniflake_from_base32(const char *base32, uint64_t *out);

// An ID as digits that start with its date and time, YYYYMMDDhhmmss. `tz` is a zone's name, such
// as "Asia/Shanghai", or null for UTC. 41 bytes hold it.
uniflake_result uniflake_to_dated(uint64_t id,
                                  const char *tz,
                                  const char *layout,
                                  char *out,
                                  size_t size);

// Reads what `uniflake_to_dated` wrote with this zone and layout. It ignores hyphens and spaces.
uniflake_result uniflake_from_dated(const char *dated,
                                    const char *tz,
                                    const char *layout,
                                    uint64_t *out);

// A random UUID. 37 bytes hold it.
uniflake_result uniflake_uuid4(char *out, size_t size);

// A UUID that starts with the time, larger than this process's last. 37 bytes hold it.
uniflake_result uniflake_uuid7(char *out, size_t size);

// A MongoDB ObjectId in hex. 25 bytes hold it.
uniflake_result uniflake_object_id(char *out, size_t size);

// The time in a UUIDv7, an ObjectId or a uniqid, in microseconds since 1970.
uniflake_result uniflake_time_of(const char *id, uint64_t *out_unix_us);

// `keys` and `key_sizes` each have `key_count` items. A key is 32, 48 or 64 hex digits, or else
// 16, 24 or 32 raw bytes. The last key encodes and all of them decode, so only ever append one.
uniflake_result uniflake_public_ids_new(const char *prefix,
                                        const char *const *keys,
                                        const size_t *key_sizes,
                                        size_t key_count,
                                        struct uniflake_public_ids **out);

// The public text of an ID. 51 bytes hold it.
uniflake_result uniflake_public_ids_encode(const struct uniflake_public_ids *public_ids,
                                           uint64_t id,
                                           char *out,
                                           size_t size);

// The ID behind a public text. One with a typo or another prefix is refused.
uniflake_result uniflake_public_ids_decode(const struct uniflake_public_ids *public_ids,
                                           const char *encoded,
                                           uint64_t *out);

// Releases what `uniflake_public_ids_new` made.
void uniflake_public_ids_free(struct uniflake_public_ids *public_ids);

// Empty settings; never null.
struct uniflake_settings *uniflake_settings_new(void);

// Sets "layout", "node", "store", "pool", "state_dir", "max_lead_ms", "lease_ms",
// "store_timeout_ms", "max_skew_ms", "after", "max_nodes", "strict" ("true" or "false") or
// "config". The value is checked where the settings are used.
uniflake_result uniflake_settings_set(struct uniflake_settings *settings,
                                      const char *name,
                                      const char *value);

// Releases settings. What was made from them is not affected.
void uniflake_settings_free(struct uniflake_settings *settings);

// The cause and the fix of this thread's last failure. Valid until its next one; never null.
const char *uniflake_last_error(void);

// Which case of `UNIFLAKE_ERROR_STORE` this thread's last failure was: "exists", "missing",
// "unreachable" or "recovering". Empty for any other failure; never null, and always valid.
const char *uniflake_last_error_reason(void);

// The name of an error code, such as "node_conflict"; empty for any other number.
const char *uniflake_error_kind(uniflake_result result);

// The library's version, such as "1.2.3".
const char *uniflake_version(void);

// Sets a new store up, once, to lease `nodes`: a range like "100-1023", or null for all.
uniflake_result uniflake_init_store(const struct uniflake_settings *settings, const char *nodes);

// `uniflake_init_store`, except that a store that is already set up is left as it is. It is safe
// in every deploy, since any other store is opened by stages, as after a failover.
uniflake_result uniflake_init_store_if_missing(const struct uniflake_settings *settings,
                                               const char *nodes);

// Reopens a store that has lost data, and gives the time from which it leases again.
uniflake_result uniflake_recover_store(const struct uniflake_settings *settings,
                                       const char *nodes,
                                       int64_t *out_unix_ms);

// The SQL that creates the tables. `store` is "mysql", "postgres" or a URL.
uniflake_result uniflake_store_ddl(const char *store, char **out);

// Sets a counter up, once. `mode` is "block" (or null), "ticket" or "incr". `start` is usually 1
// and `block` 1000.
uniflake_result uniflake_create_counter(const struct uniflake_settings *settings,
                                        const char *name,
                                        const char *mode,
                                        uint64_t start,
                                        uint64_t block);

// `uniflake_create_counter`, except that a counter that exists is left as it is. This is for
// development and CI: in production it would start a lost counter from the beginning again.
uniflake_result uniflake_create_counter_if_missing(const struct uniflake_settings *settings,
                                                   const char *name,
                                                   const char *mode,
                                                   uint64_t start,
                                                   uint64_t block);

// Opens a counter. For several servers, the setting "store" has their URLs with spaces between.
uniflake_result uniflake_counter_new(const struct uniflake_settings *settings,
                                     const char *name,
                                     const char *mode,
                                     struct uniflake_counter **out);

// The next number.
uniflake_result uniflake_counter_next_id(const struct uniflake_counter *counter, uint64_t *out);

// `count` numbers, at most 1,000,000, or 1,000 from a ticket table.
uniflake_result uniflake_counter_next_ids(const struct uniflake_counter *counter,
                                          uint64_t *out,
                                          size_t count);

// Releases a counter.
void uniflake_counter_free(struct uniflake_counter *counter);

// Has warnings passed to `handler`, starting with those that wait to be collected. A warning says
// what is unsafe or failing, but not yet an error. The handler runs inside a call to this library,
// on the caller's thread, and so may run on several threads at once. Null removes it. `context`
// may be null.
void uniflake_set_warning_handler(uniflake_warning_handler handler, void *context);

// The oldest warning that no handler has received, or null if there is none. It is valid until
// this thread takes another.
const char *uniflake_take_warning(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* UNIFLAKE_H */
