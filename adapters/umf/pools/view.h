/* The provider that a user's pool table draws on. Each grant is a block of one of Tarn's exact
 * pools, and so is tracked, limited and exported like any other. */
#ifndef TARN_UMF_POOLS_VIEW_H
#define TARN_UMF_POOLS_VIEW_H

#include "pool.h"

/* Sets the pool's view and bridge. */
umf_result_t view_open(struct pool *pool);

/* Releases the grants that are left. A pool with no view is fine. */
umf_result_t view_close(struct pool *pool);

#endif
