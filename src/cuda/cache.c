/* An entry is the binary followed by a checksum of it and its key. */
#include "cuda/cache.h"

#include "core/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_ENTRY = 64 << 20 };

/* FNV-1a */
static uint64_t hash(uint64_t state, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) state = (state ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    return state;
}

uint64_t cache_key(const char *source, int architecture) {
    uint64_t key = hash(0xcbf29ce484222325U, &architecture, sizeof architecture);
    for (int i = 0; i < embedded_count; i++) key = hash(key, embedded_texts[i], strlen(embedded_texts[i]));
    return hash(key, source, strlen(source));
}

static bool is_set(const char *variable) { return variable && variable[0]; }

static bool find_entry(uint64_t key, char *folder, char *path) {
    const char *ours = getenv("REAMS_CACHE_DIR"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const char *base = is_set(ours) ? ours : is_set(caches) ? caches : home;
    if (!is_set(base)) return false;
    snprintf(folder, PATH_MAX, "%s%s", base, base == ours ? "" : base == caches ? "/reams" : "/.cache/reams");
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".kernel", folder, key) < PATH_MAX;
}

void describe_cache(reams_library *out) {
    char folder[PATH_MAX] = "", path[PATH_MAX];
    int error = find_entry(0, folder, path) ? make_directories(folder) : ENOENT;
    if (!error && (access(folder, W_OK) || (access(path, F_OK) && errno != ENOENT))) error = errno;
    out->available = !error;
    if (error)
        snprintf(out->detail, sizeof out->detail,
                 "cannot keep kernels in \"%.140s\": %s; set REAMS_CACHE_DIR", folder, strerror(error));
    else
        snprintf(out->detail, sizeof out->detail, "%.243s", folder);
}

static bool read_entry(FILE *file, uint64_t key, binary *out) {
    struct stat about;
    uint64_t checksum = 0;
    if (fstat(fileno(file), &about) || about.st_size <= (off_t)sizeof checksum ||
        about.st_size > LARGEST_ENTRY)
        return false;
    out->bytes = (size_t)about.st_size - sizeof checksum;
    out->data = malloc(out->bytes);
    return out->data && fread(out->data, out->bytes, 1, file) && fread(&checksum, sizeof checksum, 1, file) &&
           checksum == hash(key, out->data, out->bytes);
}

bool cache_read(uint64_t key, binary *out) {
    char folder[PATH_MAX], path[PATH_MAX];
    FILE *file = find_entry(key, folder, path) ? fopen(path, "rbe") : NULL;
    if (!file) return false;
    bool whole = read_entry(file, key, out);
    fclose(file);
    return whole;
}

void cache_write(uint64_t key, const binary *b) {
    char folder[PATH_MAX], path[PATH_MAX];
    uint64_t checksum = hash(key, b->data, b->bytes);
    const byte_run runs[] = {{b->data, b->bytes}, {&checksum, sizeof checksum}};
    if (find_entry(key, folder, path) && !make_directories(folder)) replace_file(path, runs, COUNT_OF(runs));
}
