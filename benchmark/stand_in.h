/* Programs that open a spec again and again, and fill its memory with noise, must not do so to the
 * user's file. They use an empty one beside it, which is on the same file system. */
#ifndef TARN_BENCH_STAND_IN_H
#define TARN_BENCH_STAND_IN_H

#include <tarn/tarn.h>

/* As tarn_pool_open, with a stand-in for the file that the spec or TARN_CONF names, which is gone
 * with the pool. A folder or a device is used as it is. */
tarn_status open_pool_sparing_file(const char *spec, tarn_pool **pool);

#endif
