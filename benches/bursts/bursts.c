// As bursts.py.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <uniflake.h>

static long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long burst(void) {
    uint64_t id;
    long long began = now_ns();
    for (int left = 1000; left > 0; left--) {
        if (uniflake_next_id(&id) != UNIFLAKE_OK) {
            fprintf(stderr, "%s\n", uniflake_last_error());
            exit(1);
        }
    }
    return now_ns() - began;
}

int main(int count, char **arguments) {
    for (int left = count == 2 ? atoi(arguments[1]) : 1; left > 0; left--) {
        for (long long idle = now_ns(); now_ns() < idle + 1000000;) {}
        burst();
        printf("%lld\n", burst());
    }
    return 0;
}
