// Calls every function of the C interface, well and badly. The argument is a Redis URL.

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <uniflake.h>

// The functions that only the PHP package calls. tests/test_c.py writes this file.
#include "php_calls.h"

#define OK(call) assert((call) == UNIFLAKE_OK)
#define FAILS(call, kind) assert((call) == UNIFLAKE_ERROR_##kind && *uniflake_last_error())
#define BAD(call) FAILS(call, INVALID_INPUT)

#define NEW_YEAR_MS 1767225600000
#define SHARDED "epoch=1735689600000,time:41,node:6,sequence:10,@shard:6"
#define HEX_KEY "000102030405060708090a0b0c0d0e0f"

static uint64_t id, other, ids[4];
static int64_t unix_ms;
static char text[64], *string;

static void holds(const char *part) {
    assert(strstr(string, part));
    uniflake_string_free(string);
}

// Passes on an ID of the default layout that was drawn in the last minute. That rules out 0, which
// stands for "no ID", and an error code.
static uint64_t fresh(uint64_t drawn) {
    uniflake_decoded parts;
    OK(uniflake_decode(drawn, "twitter", &parts));
    assert(llabs((long long)(parts.unix_ms / 1000) - (long long)time(NULL)) < 60);
    return drawn;
}

static void generators(void) {
    uniflake_generator *generator;
    OK(uniflake_configure(NULL));
    OK(uniflake_generator_new(NULL, &generator));
    OK(uniflake_next_id(&id));
    OK(uniflake_generator_next_id(generator, &other));
    OK(uniflake_generator_next_spaced_id(generator, &id));
    OK(uniflake_generator_next_id(generator, &other));
    assert(other >= id + 32);
    assert(fresh(id) < fresh(other));
    OK(uniflake_next_ids(ids, 2));
    OK(uniflake_generator_next_ids(generator, ids + 2, 2));
    assert(other < ids[0] && ids[0] < ids[1] && ids[1] < ids[2] && ids[2] < ids[3]);
    OK(uniflake_next_string(text, 20));
    OK(uniflake_generator_next_string(generator, text, 20));
    OK(uniflake_parse_id(text, &id));
    OK(uniflake_next_base32(text, 14));
    OK(uniflake_generator_next_base32(generator, text, 14));
    OK(uniflake_from_base32(text, &other));
    assert(ids[3] < id && id < other);
    OK(uniflake_uniqid(NULL, false, text, 14));
    OK(uniflake_generator_uniqid(generator, "p_", true, text, 26));
    assert(strlen(text) == 25);
    while (!(id = uniflake_generator_try_next_id(generator))) OK(uniflake_generator_next_id(generator, &other));
    assert(id > other);
    while (!uniflake_generator_try_uniqid(generator, true, text, 24)) OK(uniflake_generator_next_id(generator, &id));
    assert(strlen(text) == 23);
    assert(!uniflake_generator_try_next_id(NULL) && !uniflake_generator_try_uniqid(NULL, true, text, 24));
    assert(!uniflake_generator_try_uniqid(generator, true, text, 23));
    OK(uniflake_status(&string));
    holds("random");
    OK(uniflake_generator_status(generator, &string));
    holds("state_file");
    OK(uniflake_generator_layout(generator, &string));
    holds("twitter");

    BAD(uniflake_generator_new(NULL, NULL));
    BAD(uniflake_next_id(NULL));
    BAD(uniflake_next_ids(NULL, 1));
    BAD(uniflake_next_ids(ids, uniflake_max_batch() + 1));
    BAD(uniflake_next_string(NULL, 20));
    BAD(uniflake_status(NULL));
    BAD(uniflake_generator_next_id(generator, NULL));
    BAD(uniflake_generator_next_ids(NULL, ids, 1));
    BAD(uniflake_generator_next_base32(NULL, text, 14));
    BAD(uniflake_generator_uniqid(generator, "\xff", false, text, 64));
    BAD(uniflake_generator_status(NULL, &string));

    // A failure writes nothing.
    id = 1;
    BAD(uniflake_generator_next_id(NULL, &id));
    strcpy(text, "as it was");
    BAD(uniflake_next_base32(text, 13));
    BAD(uniflake_uniqid("long prefix", false, text, 14));
    assert(id == 1 && !strcmp(text, "as it was"));
    uniflake_generator_free(generator);
}

static void threads(void) {
    uniflake_generator *generator;
    BAD(uniflake_thread_generator(&generator));
    OK(uniflake_thread_configure(NULL, &string));
    holds("boot=");
    OK(uniflake_thread_generator(&generator));
    id = fresh(uniflake_thread_next_signed());
    while (!(other = uniflake_thread_try_next_id())) fresh(uniflake_thread_next_signed());
    assert(id < fresh(other));
    uniflake_generator_free(generator);
    uniflake_begin_request();
    assert(!uniflake_thread_try_next_id());
    assert(uniflake_thread_next_signed() == -UNIFLAKE_ERROR_INVALID_INPUT);
}

static void requests(void) {
    uniflake_settings *settings = uniflake_settings_new();
    uniflake_generator *freed, *left;
    uniflake_begin_request();
    OK(uniflake_settings_set(settings, "layout", "nonsense"));
    OK(uniflake_thread_defer(settings));
    assert(uniflake_thread_next_signed() == -UNIFLAKE_ERROR_CONFIG);
    OK(uniflake_thread_configure(NULL, &string));
    holds("boot=");
    FAILS(uniflake_thread_configure(settings, &string), CONFIG);
    OK(uniflake_thread_generator(&left));
    OK(uniflake_generator_new(NULL, &freed));
    OK(uniflake_generator_next_id(freed, &id));
    uniflake_generator_free(freed);
    OK(uniflake_generator_next_id(left, &other));
    assert(fresh(id) < fresh(other));
    uniflake_settings_free(settings);

    // Valgrind would see `left` leaked, or `freed` freed twice.
    uniflake_begin_request();
    assert(uniflake_thread_next_signed() == -UNIFLAKE_ERROR_INVALID_INPUT);

    // It frees the settings, whether it succeeds or not.
    settings = uniflake_settings_new();
    OK(uniflake_settings_set(settings, "layout", "nonsense"));
    assert(uniflake_request_first_id(settings) == -UNIFLAKE_ERROR_CONFIG);
    // It gives 0 while a warning waits.
    while (uniflake_take_warning()) continue;
    assert(other < fresh(uniflake_request_first_id(uniflake_settings_new())));
    uniflake_begin_request();
}

static void count_warning(const char *message, void *count) {
    assert(strstr(message, "second"));
    OK(uniflake_next_id(&id));
    fresh(id);
    ++*(int *)count;
}

// A store that cannot be prepared is only a warning, which here names the unknown layout.
static void warn_of(const char *layout) {
    uniflake_settings *settings = uniflake_settings_new();
    OK(uniflake_settings_set_variable(settings, "UNIFLAKE_LAYOUT", layout));
    OK(uniflake_thread_defer(settings));
    OK(uniflake_thread_prepare_store());
    OK(uniflake_thread_configure(NULL, &string));
    holds("boot=");
    uniflake_settings_free(settings);
    uniflake_begin_request();
}

static void warnings(void) {
    int count = 0;
    assert(!uniflake_take_warning());
    warn_of("first");
    assert(strstr(uniflake_take_warning(), "first") && !uniflake_take_warning());
    uniflake_set_warning_handler(count_warning, &count);
    warn_of("second");
    assert(count == 1 && !uniflake_take_warning());
    uniflake_set_warning_handler(NULL, NULL);
}

static void forms(void) {
    uniflake_decoded parts;
    OK(uniflake_parse_time("2026-01-01T00:00:00Z", &unix_ms));
    OK(uniflake_min_id_at(unix_ms, "discord", &id));
    OK(uniflake_max_id_at(unix_ms, "discord", &other));
    OK(uniflake_decode(other, "discord", &parts));
    assert(other - id == (1 << 22) - 1 && parts.unix_ms == 1767225600000 && parts.sequence == 4095);
    OK(uniflake_decode_json(id, NULL, &string));
    holds("datacenter");
    OK(uniflake_layout_json(NULL, &string));
    holds("1288834974657");
    OK(uniflake_uuid4(text, 37));
    OK(uniflake_uuid7(text, 37));
    OK(uniflake_object_id(text, 25));
    OK(uniflake_time_of(text, &id));
    assert(!strcmp(uniflake_error_kind(UNIFLAKE_ERROR_NODE_CONFLICT), "node_conflict"));
    assert(!*uniflake_error_kind(99) && *uniflake_version());

    BAD(uniflake_parse_id(NULL, &id));
    BAD(uniflake_parse_time(NULL, &unix_ms));
    BAD(uniflake_from_base32(NULL, &id));
    BAD(uniflake_time_of(NULL, &id));
    BAD(uniflake_decode(1, NULL, NULL));
    BAD(uniflake_to_base32(1, NULL, 14));
    BAD(uniflake_uuid4(text, 0));
    BAD(uniflake_min_id_at(INT64_MIN, NULL, &id));
    BAD(uniflake_max_id_at(INT64_MAX, NULL, &id));
    FAILS(uniflake_decode(1, "nonsense", &parts), CONFIG);

    uniflake_cipher *cipher;
    OK(uniflake_cipher_new("0123456789abcdef", 16, NULL, 0, 63, &cipher));
    OK(uniflake_cipher_encrypt(cipher, 42, &other));
    OK(uniflake_cipher_decrypt(cipher, other, &id));
    assert(id == 42 && other != 42);
    uniflake_cipher_free(cipher);
    BAD(uniflake_cipher_new(NULL, 16, NULL, 0, 63, &cipher));
    BAD(uniflake_cipher_encrypt(NULL, 1, &id));

    OK(uniflake_cipher_from_hex(HEX_KEY, "orders", 6, 53, &cipher));
    OK(uniflake_cipher_encrypt(cipher, 42, &id));
    assert(id == 8503917587366807);
    uniflake_cipher_free(cipher);
    BAD(uniflake_cipher_from_hex(NULL, NULL, 0, 63, &cipher));
    BAD(uniflake_cipher_from_hex("0123456789abcdef", NULL, 0, 63, &cipher));
}

static void values(void) {
    uniflake_settings *settings = uniflake_settings_new();
    uniflake_generator *generator;
    FAILS(uniflake_next_id_for(1, &id), CONFIG);
    OK(uniflake_settings_set(settings, "layout", SHARDED));
    OK(uniflake_generator_new(settings, &generator));
    OK(uniflake_generator_next_id_for(generator, 63, &id));
    OK(uniflake_generator_next_ids_for(generator, 5, ids, 4));
    assert(id % 64 == 63 && id < ids[0] && ids[0] < ids[3] && ids[3] % 64 == 5);
    while (!(id = uniflake_generator_try_next_id_for(generator, 9)))
        OK(uniflake_generator_next_id_for(generator, 9, &other));
    assert(id % 64 == 9);
    OK(uniflake_configure(settings));
    OK(uniflake_next_id_for(2, &id));
    OK(uniflake_next_ids_for(3, ids, 2));
    assert(id % 64 == 2 && ids[1] % 64 == 3);
    OK(uniflake_thread_configure(settings, &string));
    holds("boot=");
    while (!(id = uniflake_thread_try_next_id_for(7))) OK(uniflake_next_id_for(7, &other));
    assert(id % 64 == 7 && !uniflake_thread_try_next_id_for(64));

    assert(!uniflake_generator_try_next_id_for(generator, 64) && !uniflake_generator_try_next_id_for(NULL, 1));
    FAILS(uniflake_generator_next_id(generator, &id), CONFIG);
    BAD(uniflake_generator_next_id_for(generator, 64, &id));
    BAD(uniflake_generator_next_id_for(NULL, 1, &id));
    BAD(uniflake_generator_next_ids_for(generator, 1, NULL, 1));
    BAD(uniflake_next_id_for(1, NULL));
    BAD(uniflake_next_ids_for(UINT64_MAX, ids, 1));
    OK(uniflake_configure(NULL));
    uniflake_generator_free(generator);
    uniflake_settings_free(settings);
    uniflake_begin_request();
    assert(!uniflake_thread_try_next_id_for(7));
}

static void old_rows(void) {
    const int64_t times[] = {NEW_YEAR_MS + 5000, NEW_YEAR_MS, NEW_YEAR_MS};
    const uint64_t shards[] = {1, 2, 63};
    uniflake_settings *settings = uniflake_settings_new();
    uniflake_backfill *backfill;
    uniflake_decoded parts;
    FAILS(uniflake_backfill_new(NULL, &backfill), CONFIG);
    OK(uniflake_settings_set(settings, "node", "901"));
    OK(uniflake_settings_set(settings, "layout", "godruoyi"));
    OK(uniflake_backfill_new(settings, &backfill));
    OK(uniflake_backfill_ids_at(backfill, times, ids, 3));
    OK(uniflake_backfill_ids_at(backfill, NULL, NULL, 0));
    OK(uniflake_backfill_id_at(backfill, times[0], &id));
    OK(uniflake_decode(ids[1], "godruoyi", &parts));
    assert(parts.unix_ms == NEW_YEAR_MS && parts.node == 901);
    assert(ids[1] < ids[2] && ids[2] < ids[0] && ids[0] < id);
    OK(uniflake_backfill_layout(backfill, &string));
    holds("godruoyi");
    BAD(uniflake_backfill_id_at(backfill, NEW_YEAR_MS, &id));
    BAD(uniflake_backfill_id_at(backfill, INT64_MIN, &id));
    BAD(uniflake_backfill_id_at(backfill, INT64_MAX, &id));
    BAD(uniflake_backfill_id_at(NULL, times[0], &id));
    BAD(uniflake_backfill_ids_at(backfill, NULL, ids, 1));
    BAD(uniflake_backfill_ids_at(backfill, times, ids, SIZE_MAX));
    BAD(uniflake_backfill_layout(NULL, &string));
    FAILS(uniflake_backfill_id_at_for(backfill, times[0], 1, &id), CONFIG);
    uniflake_backfill_free(backfill);

    OK(uniflake_settings_set(settings, "layout", "epoch=1600000000000,time:41,node:10,sequence:6,@shard:6"));
    OK(uniflake_backfill_new(settings, &backfill));
    OK(uniflake_backfill_ids_at_for(backfill, times, shards, ids, 3));
    OK(uniflake_backfill_id_at_for(backfill, times[0], 9, &id));
    assert(ids[0] % 64 == 1 && ids[1] % 64 == 2 && ids[2] % 64 == 63 && id % 64 == 9);
    BAD(uniflake_backfill_id_at_for(backfill, times[0], 64, &id));
    BAD(uniflake_backfill_ids_at_for(backfill, times, NULL, ids, 1));
    uniflake_backfill_free(backfill);
    uniflake_settings_free(settings);
}

static void texts_for_people(void) {
    OK(uniflake_compose(1462015105796, "worker=1,process=0", 7, "discord", &id));
    assert(id == 175928847299117063);
    OK(uniflake_to_dated(id, "Asia/Shanghai", "discord", text, 25));
    assert(!strcmp(text, "201604301918257960131079"));
    OK(uniflake_from_dated("20160430-111825-796-0131079", NULL, "discord", &other));
    assert(other == id);
    BAD(uniflake_compose(NEW_YEAR_MS, NULL, 0, NULL, &id));
    BAD(uniflake_compose(INT64_MAX, "1", 0, NULL, &id));
    BAD(uniflake_compose(NEW_YEAR_MS, "1", 4096, NULL, &id));
    BAD(uniflake_to_dated(id, NULL, NULL, text, 24));
    BAD(uniflake_to_dated(id, "Mars/Olympus", NULL, text, 41));
    BAD(uniflake_from_dated(NULL, NULL, NULL, &id));

    const char *keys[] = {HEX_KEY, "raw\0bytes, 16 B.", NULL};
    const size_t sizes[] = {32, 16, 16};
    uniflake_public_ids *orders;
    OK(uniflake_public_ids_new("ord", keys, sizes, 2, &orders));
    OK(uniflake_public_ids_decode(orders, "ord_0e828pr7bbd9t6tq0", &other));
    assert(other == id);
    OK(uniflake_public_ids_encode(orders, 42, text, 22));
    OK(uniflake_public_ids_decode(orders, text, &id));
    assert(id == 42);
    OK(uniflake_public_ids_prefix(orders, text, 4));
    assert(!strcmp(text, "ord"));
    BAD(uniflake_public_ids_encode(orders, 42, text, 21));
    BAD(uniflake_public_ids_encode(NULL, 42, text, 51));
    BAD(uniflake_public_ids_decode(orders, NULL, &id));
    BAD(uniflake_public_ids_prefix(NULL, text, 33));
    uniflake_public_ids_free(orders);
    BAD(uniflake_public_ids_new(NULL, keys, sizes, 1, &orders));
    BAD(uniflake_public_ids_new("ord", NULL, sizes, 1, &orders));
    BAD(uniflake_public_ids_new("ord", keys, NULL, 1, &orders));
    BAD(uniflake_public_ids_new("ord", keys, sizes, 0, &orders));
    BAD(uniflake_public_ids_new("ord", keys, sizes, 3, &orders));
}

static void daily_numbers(const char *url) {
    uniflake_settings *settings = uniflake_settings_new();
    uniflake_daily_counter *counter;
    char parsed[32];
    OK(uniflake_settings_set(settings, "store", url));
    OK(uniflake_daily_counter_new(settings, "daily", "Asia/Shanghai", &counter));
    FAILS(uniflake_daily_counter_next_string(counter, text, 32), STORE);
    OK(uniflake_create_counter(settings, "daily", NULL, 1, 1000));
    OK(uniflake_daily_counter_next_string(counter, text, 32));
    OK(uniflake_daily_counter_parse(text, parsed, sizeof parsed));
    assert(strstr(text, "-00001-") && !strcmp(text, parsed));
    BAD(uniflake_daily_counter_next_string(NULL, text, 32));
    BAD(uniflake_daily_counter_parse("261226-00024-3", text, 32));
    BAD(uniflake_daily_counter_parse(NULL, text, 32));
    uniflake_daily_counter_free(counter);
    BAD(uniflake_daily_counter_new(settings, NULL, NULL, &counter));
    BAD(uniflake_daily_counter_new(settings, "daily", "Mars/Olympus", &counter));
    uniflake_settings_free(settings);
}

static void stores(const char *url) {
    uniflake_settings *settings = uniflake_settings_new();
    uniflake_generator *generator;
    uniflake_counter *counter;
    uniflake_decoded parts;
    OK(uniflake_settings_set(settings, "store", url));
    OK(uniflake_settings_set(settings, "layout", "tsid"));
    OK(uniflake_settings_set_variable(settings, "UNIFLAKE_NODE", ""));
    OK(uniflake_init_store(settings, "40-40"));
    FAILS(uniflake_init_store(settings, NULL), STORE);
    assert(!strcmp(uniflake_last_error_reason(), "exists"));
    FAILS(uniflake_init_store_if_missing(settings, "41-41"), CONFIG);
    OK(uniflake_init_store_if_missing(settings, "40-40"));
    OK(uniflake_generator_new(settings, &generator));
    OK(uniflake_generator_next_id(generator, &id));
    OK(uniflake_decode(id, "tsid", &parts));
    OK(uniflake_recover_store(settings, NULL, &unix_ms));
    assert(parts.node == 40 && (uint64_t)unix_ms > parts.unix_ms);
    BAD(uniflake_recover_store(settings, NULL, NULL));
    assert(!*uniflake_last_error_reason());
    OK(uniflake_store_ddl("mysql", &string));
    holds("uniflake_leases");
    OK(uniflake_create_counter(settings, "orders", NULL, 500, 1000));
    OK(uniflake_create_counter_if_missing(settings, "orders", NULL, 1, 1000));
    OK(uniflake_counter_new(settings, "orders", NULL, &counter));
    OK(uniflake_counter_next_id(counter, &id));
    OK(uniflake_counter_next_ids(counter, ids, 4));
    assert(id == 500 && ids[3] == 504);
    assert(uniflake_counter_try_next_id(counter) == 505 && !uniflake_counter_try_next_id(NULL));

    FAILS(uniflake_settings_set(settings, "nod", "1"), CONFIG);
    OK(uniflake_settings_set_typed(settings, "strict", "boolean", "true"));
    FAILS(uniflake_settings_set_typed(settings, "state_dir", "boolean", "false"), CONFIG);
    BAD(uniflake_settings_set_typed(settings, "node", NULL, "1"));
    BAD(uniflake_settings_set(NULL, "node", "1"));
    BAD(uniflake_settings_set(settings, NULL, "1"));
    BAD(uniflake_store_ddl(NULL, &string));
    BAD(uniflake_create_counter(settings, NULL, NULL, 1, 1));
    BAD(uniflake_counter_next_id(NULL, &id));
    BAD(uniflake_counter_next_ids(counter, NULL, 1));
    uniflake_counter_free(counter);
    uniflake_generator_free(generator);
    uniflake_settings_free(settings);
}

static void fakes(void) {
    int64_t later_ms = NEW_YEAR_MS + 5000;
    OK(uniflake_begin_fake());
    OK(uniflake_next_id(&id));
    OK(uniflake_compose(NEW_YEAR_MS, "0", 1, NULL, &other));
    assert(id == other);
    OK(uniflake_begin_fake());
    OK(uniflake_set_fake_time(&later_ms));
    OK(uniflake_next_id(&id));
    OK(uniflake_compose(later_ms, "0", 1, NULL, &other));
    assert(id == other);
    OK(uniflake_set_fake_time(NULL));
    // This ends both fakes, so the next one counts from 1 again.
    uniflake_begin_request();
    OK(uniflake_begin_fake());
    OK(uniflake_next_id(&id));
    OK(uniflake_compose(NEW_YEAR_MS, "0", 1, NULL, &other));
    assert(id == other);
    OK(uniflake_end_fake());
    OK(uniflake_end_fake());
    OK(uniflake_next_id(&id));
    assert(id >> 22 > other >> 22);
}

static void for_hosts(void) {
    OK(uniflake_parse_key("9223372036854775807", &id));
    assert(id == INT64_MAX);
    BAD(uniflake_parse_key("9223372036854775808", &id));
    OK(uniflake_layout_shifts(SHARDED, &string));
    holds("[[\"node\",16,63,1],[\"sequence\",6,1023,0],[\"shard\",0,63,0]]");
    FAILS(uniflake_layout_shifts("nonsense", &string), CONFIG);
}

static void command(void) {
    const char *version[] = {"uniflake", "--version"}, *unknown[] = {"uniflake", "--nonsense"};
    assert(uniflake_fingerprint() != 0);
    assert(uniflake_main(2, version) == 0);
    assert(uniflake_main(2, unknown) == 2);
    assert(uniflake_main(2, NULL) == 2);
}

int main(int count, char **arguments) {
    if (count == 1) {
        command();
        return 0;
    }
    // The command keeps its memory until the process exits, so it runs in one that Valgrind does not follow.
    assert(system(arguments[0]) == 0);
    assert(count == 2 && !*uniflake_last_error());
    generators();
    warnings();
    threads();
    forms();
    values();
    old_rows();
    texts_for_people();
    stores(arguments[1]);
    daily_numbers(arguments[1]);
    requests();
    fakes();
    for_hosts();
    uniflake_generator_free(NULL);
    uniflake_counter_free(NULL);
    uniflake_cipher_free(NULL);
    uniflake_backfill_free(NULL);
    uniflake_daily_counter_free(NULL);
    uniflake_public_ids_free(NULL);
    uniflake_settings_free(NULL);
    uniflake_string_free(NULL);
    return 0;
}
