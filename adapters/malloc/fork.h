/* The order of fork handlers, and giving a child its own copy of a heap that fork does not copy. */
#ifndef TARN_MALLOC_FORK_H
#define TARN_MALLOC_FORK_H

/* Makes sure that Tarn's handlers, then this library's, are registered before any others. */
void fork_register_first(void);

#endif
