/* All that libumf.so.1 exports. The parts include nothing, so that a test can set each beside
 * UMF's own headers. */
#ifndef TARN_UMF_ABI_H
#define TARN_UMF_ABI_H

#include "abi/types.h"

#include "abi/properties.h"

#include "abi/tables.h"

#pragma GCC visibility push(default)
#include "abi/functions.h"
#pragma GCC visibility pop

#endif
