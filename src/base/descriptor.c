#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int descriptor_lift(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;

    int lifted = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    syscall(SYS_close, descriptor);
    return lifted;
}
