/* An entry is the binary followed by a checksum of it and its key. Its time of change is that of its last
 * use. It is code that we run, so only its user may read or write it, whatever the umask. */
#include "cuda/libraries/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_ENTRY = 64 << 20, LARGEST_CACHE = 256 << 20 };

/* ---- Keys ---- */

/* FNV-1a */
static uint64_t hash(uint64_t state, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) state = (state ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    return state;
}

static uint64_t hash_text(uint64_t state, const char *text) { return hash(state, text, strlen(text) + 1); }

#define FIRST_STATE 0xcbf29ce484222325U

uint64_t hash_of_text(const char *text) { return hash_text(FIRST_STATE, text); }

static uint64_t hash_of_headers;

static void hash_headers(void) {
    hash_of_headers = hash(FIRST_STATE, embedded_stream, embedded_stream_bytes);
}

uint64_t cache_key(const compiler *c, const char *source) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hash_headers);
    const int64_t numbers[] = {c->version, c->file_bytes, geteuid()};
    uint64_t key = hash(hash_of_headers, numbers, sizeof numbers);
    for (int i = 0; i < COMPILER_OPTIONS; i++) key = hash_text(key, c->options[i]);
    return hash_text(key, source);
}

/* ---- The folder ---- */

typedef struct place {
    char folder[PATH_MAX], path[PATH_MAX];
    bool is_default; /* a folder that the user names may serve other ends too */
} place;

static bool is_set(const char *variable) { return variable && variable[0]; }

static bool find_entry(uint64_t key, place *p) {
    const char *ours = getenv("REAMS_CACHE_DIR"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const char *base = is_set(ours) ? ours : is_set(caches) ? caches : home;
    if (!is_set(base)) return false;
    p->is_default = base != ours;
    snprintf(p->folder, PATH_MAX, "%s%s", base,
             base == ours     ? ""
             : base == caches ? "/reams"
                              : "/.cache/reams");
    return snprintf(p->path, PATH_MAX, "%s/%016" PRIx64 ".kernel", p->folder, key) < PATH_MAX;
}

/* With its parents. Returns 0 or an errno. */
static int make_folder(place *p) {
    for (char *end = p->folder + 1; end[-1]; end++) {
        const char ending = *end;
        if (ending && ending != '/') continue;
        *end = 0;
        int error = mkdir(p->folder, S_IRWXU) ? errno : 0;
        if (!error || (!ending && p->is_default)) chmod(p->folder, S_IRWXU);
        *end = ending;
        if (error && error != EEXIST) return error;
    }
    return 0;
}

void describe_cache(reams_library *out) {
    place p = {0};
    int error = find_entry(0, &p) ? make_folder(&p) : ENOENT;
    if (!error && (access(p.folder, W_OK) || (access(p.path, F_OK) && errno != ENOENT))) error = errno;
    out->available = !error;
    if (error)
        snprintf(out->detail, sizeof out->detail,
                 "cannot keep kernels in \"%.140s\": %s; set REAMS_CACHE_DIR", p.folder, strerror(error));
    else
        snprintf(out->detail, sizeof out->detail, "%.243s", p.folder);
}

/* ---- Reading ---- */

static bool is_our_file(const struct stat *about) {
    return S_ISREG(about->st_mode) && about->st_uid == geteuid();
}

static bool read_entry(int file, uint64_t key, binary *out) {
    struct stat about;
    uint64_t checksum = 0;
    if (fstat(file, &about) || !is_our_file(&about) || about.st_mode & (S_IWGRP | S_IWOTH)) return false;
    if (about.st_size <= (off_t)sizeof checksum || about.st_size > LARGEST_ENTRY) return false;
    out->bytes = (size_t)about.st_size - sizeof checksum;
    out->data = malloc((size_t)about.st_size);
    if (!out->data || read(file, out->data, (size_t)about.st_size) != about.st_size) return false;
    memcpy(&checksum, out->data + out->bytes, sizeof checksum);
    return checksum == hash(key, out->data, out->bytes);
}

bool cache_read(uint64_t key, binary *out) {
    place p;
    int file = find_entry(key, &p) ? open(p.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) return false;
    bool whole = read_entry(file, key, out);
    if (whole) futimens(file, NULL);
    close(file);
    return whole;
}

/* ---- Pruning ---- */

typedef struct entry {
    const char *name;
    double used;
    int64_t bytes;
} entry;

/* Or as the draft of one, which a process that was killed may have left. */
static int is_named_as_entry(const struct dirent *d) {
    if (strspn(d->d_name, "0123456789abcdef") != 16) return false;
    const char *rest = d->d_name + 16;
    return !strcmp(rest, ".kernel") || (!strncmp(rest, ".kernel.part-", 13) && strlen(rest) == 19);
}

static int latest_first(const void *x, const void *y) {
    double first = ((const entry *)x)->used, second = ((const entry *)y)->used;
    return (first < second) - (first > second);
}

static void remove_oldest(int folder, struct dirent **names, int count) {
    entry *entries = calloc((size_t)count, sizeof *entries);
    size_t ours = 0;
    if (!entries) return;
    for (int i = 0; i < count; i++) {
        struct stat about;
        if (fstatat(folder, names[i]->d_name, &about, AT_SYMLINK_NOFOLLOW) || !is_our_file(&about)) continue;
        entries[ours++] =
            (entry){names[i]->d_name, (double)about.st_mtim.tv_sec + 1e-9 * (double)about.st_mtim.tv_nsec,
                    about.st_size};
    }
    qsort(entries, ours, sizeof *entries, latest_first);
    int64_t bytes = 0;
    for (const entry *e = entries; e < entries + ours; e++) {
        bytes += e->bytes;
        if (bytes > LARGEST_CACHE) unlinkat(folder, e->name, 0);
    }
    free(entries);
}

static void prune(const char *path) {
    struct dirent **names = NULL;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    int count = scandirat(folder, ".", &names, is_named_as_entry, NULL);
    if (count > 0) remove_oldest(folder, names, count);
    while (count > 0) free(names[--count]);
    free(names);
    close(folder);
}

/* ---- Writing ---- */

static bool write_entry(int file, uint64_t key, const binary *b) {
    uint64_t checksum = hash(key, b->data, b->bytes);
    fchmod(file, S_IRUSR | S_IWUSR);
    bool written = write(file, b->data, b->bytes) == (ssize_t)b->bytes &&
                   write(file, &checksum, sizeof checksum) == sizeof checksum;
    return close(file) == 0 && written;
}

void cache_write(uint64_t key, const binary *b) {
    place p;
    char draft[PATH_MAX + 16];
    if (!find_entry(key, &p) || make_folder(&p)) return;
    snprintf(draft, sizeof draft, "%s.part-XXXXXX", p.path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) return;
    if (!write_entry(file, key, b) || rename(draft, p.path)) unlink(draft);
    prune(p.folder);
}
