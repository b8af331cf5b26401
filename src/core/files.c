#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_and_close(int file, const byte_run *runs, int count) {
    int error = 0;
    for (const byte_run *run = runs; run < runs + count; run++)
        for (size_t done = 0; done < run->bytes && !error;) {
            ssize_t wrote = write(file, (const char *)run->data + done, run->bytes - done);
            if (wrote < 0 && errno != EINTR) error = errno;
            if (wrote > 0) done += (size_t)wrote;
        }
    if (close(file) && !error) error = errno;
    return error;
}

int replace_file(const char *path, const byte_run *runs, int count) {
    static atomic_uint serial;
    char target[PATH_MAX], draft[PATH_MAX + 32];
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* a pipe or a device is written to, not replaced */
        int file = open(path, O_WRONLY | O_CLOEXEC);
        return file < 0 ? errno : write_and_close(file, runs, count);
    }
    if (exists && realpath(path, target)) path = target; /* a link stays a link */

    int file = -1;
    do {
        snprintf(draft, sizeof draft, "%s.%d-%u.part", path, (int)getpid(), serial++);
        file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (file < 0 && errno == EEXIST);
    if (file < 0) return errno;
    if (exists) fchmod(file, old.st_mode & 0777);
    int error = write_and_close(file, runs, count);
    if (!error && rename(draft, path)) error = errno;
    if (error) unlink(draft);
    return error;
}

int make_directories(const char *path) {
    char partial[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof partial) return ENAMETOOLONG;
    for (size_t end = 1; end <= length; end++) {
        if (path[end] != '/' && path[end]) continue;
        memcpy(partial, path, end);
        partial[end] = 0;
        if (mkdir(partial, 0777) && errno != EEXIST) return errno;
    }
    return 0;
}
