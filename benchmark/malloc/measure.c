/* Runs a command, and prints its wall and CPU seconds, peak RSS in KiB and page faults. A child
 * starts with its parent's peak, so the parent has to be smaller than Python.
 * Usage: measure PRELOAD COMMAND... */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    struct rusage usage;
    int status = 0;
    double start = now();
    pid_t child = argc > 2 ? fork() : -1;

    if (child == 0) {
        int sink = open("/dev/null", O_WRONLY);

        if (sink >= 0 && dup2(sink, STDOUT_FILENO) >= 0 && setenv("LD_PRELOAD", argv[1], 1) == 0)
            execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(1);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0)
        return 1;
    printf("%f %f %ld %ld\n", now() - start, seconds(usage.ru_utime) + seconds(usage.ru_stime),
           usage.ru_maxrss, usage.ru_minflt + usage.ru_majflt);
    return 0;
}
