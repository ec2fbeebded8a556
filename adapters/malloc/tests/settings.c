/* Prints who serves a small, a large and a huge request. */
#include <stdio.h>
#include <stdlib.h>
#include <tarn/tarn.h>

int main(void)
{
    for (size_t size = 100; size <= 100000000; size *= 1000) {
        void *block = malloc(size);
        const char *server = block && tarn_pool_of(block) ? "pool" : "glibc";

        printf("%s%s", block ? server : "none", size < 100000000 ? " " : "\n");
        free(block);
    }
    return 0;
}
