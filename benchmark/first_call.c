/* tarn-bench-first: what a new process pays to load an allocator and get its first blocks. It is a
 * program of its own because tarn-bench has loaded Tarn before it starts. */
#include "support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tarn/pool.h>
#include <unistd.h>

constexpr int ROUNDS = 5;

enum { LOAD, OPEN, SMALL, LARGE, STAGE_COUNT };

typedef double stage_times[STAGE_COUNT][ROUNDS];

static void *find(void *library, const char *name)
{
    void *symbol = library ? dlsym(library, name) : nullptr;

    if (!symbol)
        fail("%s", dlerror());
    return symbol;
}

/* Microseconds since `*last`, which moves on. */
static double lap(int64_t *last)
{
    int64_t start = *last;

    *last = now_ns();
    return (double)(*last - start) / 1e3;
}

/* `spec` is NULL for a malloc. */
static void time_stages(const char *file, const char *spec, stage_times times, size_t round)
{
    int64_t last = now_ns();
    void *library = dlopen(file, RTLD_NOW);
    void *alloc = find(library, spec ? "tarn_alloc" : "malloc");
    tarn_pool *pool = nullptr;

    times[LOAD][round] = lap(&last);
    if (spec && ((typeof(tarn_pool_open) *)find(library, "tarn_pool_open"))(spec, &pool))
        fail("%s", ((typeof(tarn_last_error) *)find(library, "tarn_last_error"))());
    times[OPEN][round] = lap(&last);
    for (int stage = SMALL; stage <= LARGE; stage++) {
        size_t size = stage == SMALL ? KIB : 16 * MIB;

        if (!(spec ? ((typeof(tarn_alloc) *)alloc)(pool, size) : ((typeof(malloc) *)alloc)(size)))
            fail("cannot allocate %zu bytes from %s", size, spec ? spec : file);
        times[stage][round] = lap(&last);
    }
}

static void report(const char *file, const char *spec, stage_times times)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        int status = 0;
        pid_t child = fflush(stdout) == 0 ? fork() : -1;

        if (child == 0) {
            time_stages(file, spec, times, round);
            _exit(EXIT_SUCCESS);
        }
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
            fail("cannot time %s", spec ? spec : file);
    }
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        printf("%10.1f ", quantile(times[stage], ROUNDS, 0.5));
    printf(" %s\n", spec ? spec : file);
}

int main(int argc, char **argv)
{
    void *times = mmap(nullptr, sizeof(stage_times), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (argc < 2 || argv[1][0] == '-')
        fail("usage: tarn-bench-first SPEC [MALLOC_LIBRARY]...");
    if (times == MAP_FAILED)
        fail("out of memory");
    printf("%10s %10s %10s %10s  (microseconds)\n", "load", "open", "1 KiB", "16 MiB");
    report(TARN_SONAME, argv[1], times);
    for (int i = 2; i < argc; i++)
        report(argv[i], nullptr, times);
    finish_file(stdout, "the report");
    return EXIT_SUCCESS;
}
