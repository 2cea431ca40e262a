// Prints IDs until it is killed.

#include <inttypes.h>
#include <stdio.h>

#include <uniflake.h>

int main(void) {
    uint64_t id;
    uniflake_result result;
    while ((result = uniflake_next_id(&id)) == UNIFLAKE_OK) printf("%" PRIu64 "\n", id);
    fprintf(stderr, "uniflake_next_id gave the result %d\n", result);
    return 1;
}
