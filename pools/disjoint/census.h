/* Counting a disjoint pool's live blocks, and finding its largest free one. */
#ifndef TARN_POOLS_DISJOINT_CENSUS_H
#define TARN_POOLS_DISJOINT_CENSUS_H

#include <tarn/plugin.h>

void disjoint_census(void *state, tarn_census *census);

#endif
