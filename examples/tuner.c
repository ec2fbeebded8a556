/* Lets a tuner choose between two pools for a scratch buffer, by times that the program takes.
 * On a GPU, pass the stream to tarn_tuner_pick instead, and the device's events do the timing. */
#include <stdio.h>
#include <string.h>
#include <tarn/tarn.h>
#include <time.h>

enum { CANDIDATES = 2, SCRATCH_BYTES = 1 << 20 };

static uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t time_work(tarn_pool *pool)
{
    uint64_t start = now_ns();
    void *scratch = tarn_alloc(pool, SCRATCH_BYTES);

    if (!scratch)
        return TARN_TUNER_FAILED;
    tarn_free(memset(scratch, 1, SCRATCH_BYTES));
    return now_ns() - start;
}

int main(void)
{
    const uint64_t key = SCRATCH_BYTES; /* any number that names this kind of work */
    tarn_pool *pools[CANDIDATES] = {nullptr};
    tarn_tuner *tuner = nullptr;
    tarn_pick pick;

    if (tarn_pool_open("host,pool=proxy,name=unpooled", &pools[0]) != TARN_OK ||
        tarn_pool_open("host,name=pooled", &pools[1]) != TARN_OK ||
        tarn_tuner_create(pools, CANDIDATES, nullptr, &tuner) != TARN_OK) {
        (void)fprintf(stderr, "tuner: %s\n", tarn_last_error());
        return 1;
    }

    for (int i = 0; i < 20; i++) {
        tarn_tuner_pick(tuner, key, nullptr, &pick);
        tarn_tuner_finish(&pick, time_work(pick.pool));
    }

    for (size_t i = 0; i < CANDIDATES; i++) {
        tarn_candidate_info info;

        tarn_tuner_query(tuner, key, i, &info);
        printf("%-8s %8.1f us%s\n", tarn_pool_name(pools[i]), (double)info.nanoseconds / 1e3,
               i == pick.candidate ? "  picked" : "");
        tarn_pool_destroy(pools[i]);
    }
    tarn_tuner_destroy(tuner);
    return 0;
}
