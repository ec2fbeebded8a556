/* UMF's logger, which prints Tarn's log. It is off until it has an output. */
#ifndef TARN_UMF_LOGGER_H
#define TARN_UMF_LOGGER_H

#include "query.h"

/* The path is what follows "umf.logger.". */
umf_result_t logger_query(struct query query);

/* Applies the text of UMF_LOG, which it cuts up. */
void logger_configure(char *text);

#endif
