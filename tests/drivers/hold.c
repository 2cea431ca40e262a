// Prints an ID, frees its generator at the first line of input, and exits when the input ends.

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "uniflake.h"

int main(void) {
    uniflake_generator *generator;
    uint64_t id;
    assert(uniflake_generator_new(NULL, &generator) == UNIFLAKE_OK);
    assert(uniflake_generator_next_id(generator, &id) == UNIFLAKE_OK);
    printf("%" PRIu64 "\n", id);
    fflush(stdout);
    getchar();
    uniflake_generator_free(generator);
    puts("freed");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
