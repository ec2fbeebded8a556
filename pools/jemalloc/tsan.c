/* Goes into each program that links the pool under ThreadSanitizer. Across a fork jemalloc holds
 * more than the 64 mutexes that the deadlock detector can count. */
[[gnu::visibility("default")]] const char *__tsan_default_options(void);

const char *__tsan_default_options(void)
{
    return "detect_deadlocks=0";
}
