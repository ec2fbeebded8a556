/* A library that starts before Tarn does, and allocates in its constructor and fork handlers. */
#ifndef TEST_EARLY_H
#define TEST_EARLY_H

#define EARLY_TEXT "made before the heap was open"

/* Gives up the copy of EARLY_TEXT that the constructor made. */
[[gnu::visibility("default")]] char *early_take_block(void);

/* How many times its fork handlers have allocated in this process. */
[[gnu::visibility("default")]] int early_handler_calls(void);

#endif
