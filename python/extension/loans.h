/* GPU memory from a framework's allocator, which may be holding most of the card. A lender is one of:
 * - None, for Reams's own pool;
 * - the capsule of DLPack's exchange API, which needs no interpreter;
 * - a function of (device, bytes) that gives (address, what owns that memory).
 * It allocates for its current stream, which must be the context's. */
#pragma once
#include "extension.h"

/* NULL with an exception for any other object. */
static inline const DLPackExchangeAPI *exchange_api_in(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
}

/* The allocator of the context's lender. What it lends may outlive the context. */
reams_allocator lending_allocator(context_object *ctx);
