#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int open_draft(const char *path, draft *d) {
    static atomic_uint serial;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    d->file = -1, d->name[0] = 0;
    if (exists && !S_ISREG(old.st_mode)) {
        d->file = open(path, O_WRONLY | O_CLOEXEC);
        return d->file < 0 ? errno : 0;
    }
    if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS)) return errno; /* which renaming would ignore */
    if (strlen(path) >= sizeof d->target) return ENAMETOOLONG;
    if (!exists || !realpath(path, d->target)) /* a link stays a link */
        snprintf(d->target, sizeof d->target, "%s", path);
    do {
        snprintf(d->name, sizeof d->name, "%s.%d-%u.part", d->target, (int)getpid(), serial++);
        d->file = open(d->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (d->file < 0 && errno == EEXIST);
    if (d->file < 0) return d->name[0] = 0, errno;
    if (exists) fchmod(d->file, old.st_mode & 0777);
    return 0;
}

int write_draft(draft *d, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t wrote = write(d->file, (const char *)data + done, bytes - done);
        if (wrote < 0 && errno != EINTR) return errno;
        if (wrote > 0) done += (size_t)wrote;
    }
    return 0;
}

int publish_draft(draft *d) {
    int error = close(d->file) ? errno : 0;
    d->file = -1;
    if (!error && d->name[0] && rename(d->name, d->target)) error = errno;
    if (!error) d->name[0] = 0;
    return error;
}

void close_draft(draft *d) {
    if (d->file >= 0) close(d->file);
    if (d->name[0]) unlink(d->name);
}
