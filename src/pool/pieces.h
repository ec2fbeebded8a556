/* Which parts of a reserved range are backed, and by what. */
#ifndef TARN_POOL_PIECES_H
#define TARN_POOL_PIECES_H

#include "pool/holding.h"

/* A run of granules with one backing id. */
struct run {
    uintptr_t base;
    size_t size;
    struct piece piece;
};

tarn_status pieces_create(struct holding *range);
void pieces_destroy(struct holding *range);

void pieces_add(struct holding *range, struct run run);

/* `run` is a piece or part of one. */
void pieces_remove(struct holding *range, struct run run);

/* The last piece that has a granule in [base, end). Its size is 0 if there is none. A provider
 * grant counts as one piece. */
struct run pieces_last(struct holding *holding, uintptr_t base, uintptr_t end);

#endif
