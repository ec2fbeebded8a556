/* Leaks from a pool with the given name, uses and destroys another, and prints the statistics. */
#include <stdio.h>
#include <sys/auxv.h>
#include <tarn/tarn.h>

int main(int argc, char **argv)
{
    static char json[16 << 10];
    tarn_pool *tidy = nullptr;
    tarn_pool *leaky = nullptr;
    tarn_pool_options options = {.name = argv[argc - 1], .settings = "check=off"};

    if (tarn_pool_open("host,name=tidy,pool=proxy,check=off", &tidy) != TARN_OK ||
        tarn_pool_create(tarn_pool_provider(tidy), &options, &leaky) != TARN_OK ||
        !tarn_alloc(leaky, 4 << 20) || !tarn_alloc(leaky, 64) || !tarn_alloc(leaky, 64) ||
        tarn_free(tarn_alloc(tidy, 1 << 20)) != TARN_OK) {
        fprintf(stderr, "%s\n", tarn_last_error());
        return 1;
    }
    tarn_stats_json(nullptr, json, sizeof json);
    printf("{\"privileged\": %lu, \"stats\": %s}\n", getauxval(AT_SECURE), json);
    return tarn_pool_destroy(tidy) != TARN_OK;
}
