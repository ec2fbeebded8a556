/* Works a host pool and the pool of --spec for --seconds with --threads. It prints a line for each
 * tenth of the time, and fails unless the later ones hold about as much as the first few. */
#include "work.h"

#include "support/gpu.h"
#include "support/host.h"
#include "support/workers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PERIODS = 10, SETTLING_PERIODS = 3, SAMPLES = 8, WARM_UP_TURNS = 16 };

enum figure { HOST_RESERVED, SPEC_RESERVED, RESIDENT, DESCRIPTORS, FIGURE_COUNT };

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static size_t process_resident_bytes(void)
{
    FILE *file = NOT_NULL(fopen("/proc/self/statm", "r"));
    char line[128] = "";

    CHECK(fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(line + strcspn(line, " "), nullptr, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

/* The threads go on meanwhile, so the least of several samples is what they cannot give back. */
static void lower_to_sample(soak *all, size_t least[FIGURE_COUNT])
{
    size_t sample[FIGURE_COUNT];

    for (size_t i = 0; i < COUNT_OF(all->shelves); i++) {
        CHECK_OK(tarn_pool_trim(all->shelves[i].pool, 0));
        sample[HOST_RESERVED + i] = stats_of(all->shelves[i].pool).reserved_bytes;
    }
    sample[RESIDENT] = process_resident_bytes();
    sample[DESCRIPTORS] = count_descriptors();
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        least[i] = sample[i] < least[i] ? sample[i] : least[i];
}

/* A period also has a least number of steps, so that a slow machine still settles. */
static void measure_period(soak *all, double start, unsigned period, size_t least[FIGURE_COUNT])
{
    memset(least, 0xff, FIGURE_COUNT * sizeof *least);
    for (unsigned sample = period * SAMPLES + 1; sample <= (period + 1) * SAMPLES; sample++) {
        while (!test_has_failed() &&
               (now() - start < (double)test_seconds(1) * sample / (PERIODS * SAMPLES) ||
                all->steps < (uint64_t)SHELF_SLOTS * (WARM_UP_TURNS + sample / SAMPLES)))
            sleep_ms(2);
        lower_to_sample(all, least);
    }
    printf("%4.0f s %11" PRIu64 " steps", now() - start, (uint64_t)all->steps);
    for (size_t i = 0; i < COUNT_OF(all->shelves); i++) {
        printf(" | %s: %zu MiB reserved, peak %zu", all->shelves[i].spec,
               least[HOST_RESERVED + i] / MIB,
               stats_of(all->shelves[i].pool).peak_reserved_bytes / MIB);
        CHECK_OK(tarn_pool_reset_peaks(all->shelves[i].pool));
    }
    printf(" | %zu MiB resident, %zu descriptors\n", least[RESIDENT] / MIB, least[DESCRIPTORS]);
}

/* The slack is for where the live blocks happen to lie. */
static void check_flat(const size_t least[FIGURE_COUNT], const size_t settled[FIGURE_COUNT])
{
    CHECK_LE(least[HOST_RESERVED], settled[HOST_RESERVED] * 5 / 4 + 32 * MIB);
    CHECK_LE(least[SPEC_RESERVED], settled[SPEC_RESERVED] * 5 / 4 + 32 * MIB);
    CHECK_LE(least[DESCRIPTORS], settled[DESCRIPTORS]);
#ifndef TEST_SANITIZED /* a sanitizer's own memory grows */
    CHECK_LE(least[RESIDENT], settled[RESIDENT] * 5 / 4 + 32 * MIB);
#endif
}

TEST(contents_stay_intact_and_memory_stays_flat)
{
    soak *all = test_scratch(sizeof *all);
    const char *spec = test_spec("host,growth=regions");
    size_t settled[FIGURE_COUNT] = {};
    size_t least[FIGURE_COUNT];

    if (strncmp(spec, "host", strlen("host")) != 0) {
        gpu_require();
        all->pinned = pool_open("%s,kind=pinned", gpu.name);
    }
    for (size_t i = 0; i < COUNT_OF(all->shelves); i++) {
        all->shelves[i].spec = i == 0 ? "host" : spec;
        all->shelves[i].pool = pool_open("%s", all->shelves[i].spec);
    }

    double start = now();
    thread_group threads = threads_start(test_threads(4), work_until_stopped, all);
    for (unsigned period = 0; period < PERIODS && !test_has_failed(); period++) {
        measure_period(all, start, period, least);
        for (size_t i = 0; period < SETTLING_PERIODS && i < FIGURE_COUNT; i++)
            settled[i] = least[i] > settled[i] ? least[i] : settled[i];
        check_flat(least, settled);
    }
    all->stop = true;
    threads_join(threads);

    /* A stream's last event is recorded as it is detached, and may take a moment. */
    for (size_t i = 0; i < COUNT_OF(all->shelves) && !test_has_failed(); i++) {
        shelf_empty(&all->shelves[i]);
        for (int try = 0; try < 1000 && stats_of(all->shelves[i].pool).pending_bytes > 0; try++) {
            sleep_ms(1);
            CHECK_OK(tarn_pool_trim(all->shelves[i].pool, 0));
        }
        check_drains(all->shelves[i].pool);
    }
}
