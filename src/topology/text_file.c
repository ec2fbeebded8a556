#include "topology/text_file.h"

#include <fcntl.h>
#include <unistd.h>

bool read_text_file(const char *path, char *text, size_t room)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    ssize_t got = 0;

    if (file < 0)
        return false;
    while ((got = read(file, text + length, room - 1 - length)) > 0)
        length += (size_t)got;
    close(file);
    text[length] = '\0';
    return got == 0;
}
