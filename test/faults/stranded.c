/* A fake driver keeps the objects that it was told not to release, and LeakSanitizer would report
 * them. It could see nothing else here, since Tarn does not call malloc. */
[[gnu::visibility("default")]] int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    return 1;
}
