/* CTL: the tree of paths under "umf.". */
#ifndef TARN_UMF_CTL_H
#define TARN_UMF_CTL_H

#include "common.h"

/* Writes a value that is given as text. */
umf_result_t ctl_configure(const char *path, char *text, ...);

#endif
