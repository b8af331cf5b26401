/* Where a call's results go. */
#pragma once
#include "core/tensor.h"

typedef enum delivery {
    UNWANTED,
    INTERNAL, /* to scratch, for our own use */
    FRESH,    /* to a new tensor */
    RESIZED,  /* to new storage, which an empty tensor then takes */
    DIRECT,   /* to the given tensor */
    DETOUR    /* to scratch and then to the given tensor, which overlaps an input */
} delivery;

/* Scratch on the stack, for a few statuses on the host. */
typedef struct small_scratch {
    storage storage;
    _Alignas(16) char bytes[256];
} small_scratch;

typedef struct destination {
    const char *name;
    reams_tensor **handle;
    const reams_form *form;
    view *target; /* what the operation writes */
    delivery route;
    reams_tensor *made;
    small_scratch *room; /* may be NULL */
} destination;

/* Checks a given tensor and chooses between UNWANTED, FRESH, RESIZED and DIRECT. Changes nothing. */
reams_status check_destination(destination *d);
reams_status check_distinct(const destination *a, const destination *b);

reams_status open_destination(const reams_context *ctx, destination *d);
reams_status deliver(const reams_context *ctx, const destination *d);

/* Hands over what `status` allows, and frees the rest. */
void close_destination(const reams_context *ctx, destination *d, reams_status status);
