// Calls every function of the C interface, well and badly. The argument is a Redis URL.

#include <assert.h>
#include <string.h>

#include <uniflake.h>

#define OK(call) assert((call) == UNIFLAKE_OK)
#define FAILS(call, kind) assert((call) == UNIFLAKE_ERROR_##kind && *uniflake_last_error())
#define BAD(call) FAILS(call, INVALID_INPUT)

static uint64_t id, other, ids[4];
static int64_t unix_ms;
static char text[64], *string;

static void holds(const char *part) {
    assert(strstr(string, part));
    uniflake_string_free(string);
}

static void generators(void) {
    uniflake_generator *generator;
    OK(uniflake_configure(NULL));
    OK(uniflake_generator_new(NULL, &generator));
    OK(uniflake_next_id(&id));
    OK(uniflake_generator_next_id(generator, &other));
    assert(id < other && other < (uint64_t)uniflake_generator_next_signed(generator));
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
    assert(uniflake_generator_next_signed(NULL) == -UNIFLAKE_ERROR_INVALID_INPUT);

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
    OK(uniflake_thread_open(NULL));
    OK(uniflake_thread_generator(&generator));
    id = (uint64_t)uniflake_thread_next_signed();
    while (!(other = uniflake_thread_try_next_id())) assert(uniflake_thread_next_signed() > 0);
    assert(id < other);
    uniflake_thread_close();
    assert(!uniflake_thread_try_next_id());
    assert(uniflake_thread_next_signed() == -UNIFLAKE_ERROR_INVALID_INPUT);
    OK(uniflake_generator_next_id(generator, &other));
    assert(id < other);
    uniflake_generator_free(generator);
}

static void requests(void) {
    uniflake_settings *settings = uniflake_settings_new();
    uniflake_generator *freed, *left;
    uniflake_begin_request();
    OK(uniflake_settings_set(settings, "layout", "nonsense"));
    OK(uniflake_thread_defer(settings));
    assert(uniflake_thread_next_signed() == -UNIFLAKE_ERROR_CONFIG);
    OK(uniflake_thread_configure(NULL));
    FAILS(uniflake_thread_configure(settings), CONFIG);
    OK(uniflake_thread_generator(&left));
    OK(uniflake_generator_new(NULL, &freed));
    OK(uniflake_generator_next_id(freed, &id));
    uniflake_generator_free(freed);
    uniflake_release_claims();
    OK(uniflake_generator_next_id(left, &other));
    assert(id < other);
    uniflake_settings_free(settings);

    // Valgrind would see `left` leaked, or `freed` freed twice.
    uniflake_begin_request();
    assert(uniflake_thread_next_signed() == -UNIFLAKE_ERROR_INVALID_INPUT);

    // It frees the settings, whether it succeeds or not.
    settings = uniflake_settings_new();
    OK(uniflake_settings_set(settings, "layout", "nonsense"));
    assert(uniflake_request_first_id(settings) == -UNIFLAKE_ERROR_CONFIG);
    assert(uniflake_request_first_id(uniflake_settings_new()) >= 0);
    uniflake_begin_request();
}

static void count_warning(const char *message, void *count) {
    assert(strstr(message, "random"));
    assert(uniflake_next_id(&id) == UNIFLAKE_OK);
    ++*(int *)count;
}

// Draws an ID with a random node that nobody asked for.
static void draw_with(const char *variable, const char *value) {
    uniflake_settings *settings = uniflake_settings_new();
    uniflake_generator *generator;
    OK(uniflake_settings_set(settings, "node", ""));
    OK(uniflake_settings_set_variable(settings, variable, value));
    OK(uniflake_generator_new(settings, &generator));
    OK(uniflake_generator_next_id(generator, &id));
    uniflake_generator_free(generator);
    uniflake_settings_free(settings);
}

static void warnings(void) {
    int count = 0;
    assert(!uniflake_take_warning());
    draw_with("FLY_MACHINE_ID", "1");
    assert(strstr(uniflake_take_warning(), "Fly") && !uniflake_take_warning());
    uniflake_set_warning_handler(count_warning, &count);
    draw_with("UNIFLAKE_STORE", "");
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
    OK(uniflake_init_store_if_missing(settings, "41-41"));
    OK(uniflake_generator_new(settings, &generator));
    OK(uniflake_generator_next_id(generator, &id));
    OK(uniflake_decode(id, "tsid", &parts));
    OK(uniflake_recover_store(settings, NULL, &unix_ms));
    assert(parts.node == 40 && (uint64_t)unix_ms > parts.unix_ms);
    BAD(uniflake_recover_store_all_upgraded(settings, NULL, NULL));
    assert(!*uniflake_last_error_reason());
    OK(uniflake_recover_store_all_upgraded(settings, NULL, &unix_ms));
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

int main(int count, char **arguments) {
    assert(count == 2 && !*uniflake_last_error());
    generators();
    warnings();
    threads();
    forms();
    stores(arguments[1]);
    requests();
    uniflake_generator_free(NULL);
    uniflake_counter_free(NULL);
    uniflake_cipher_free(NULL);
    uniflake_settings_free(NULL);
    uniflake_string_free(NULL);
    return 0;
}
