#include "loans.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct loan {
    struct loan *older;
    void *data, *owner;
    void (*drop)(void *owner);
} loan;

/* Scratch comes back in reverse order, so a search from the newest is short. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static loan *newest;

static void *begin_loan(void *data, void *owner, void (*drop)(void *owner)) {
    loan *l = malloc(sizeof *l);
    if (!l) return drop(owner), NULL;
    pthread_mutex_lock(&lock);
    *l = (loan){newest, data, owner, drop};
    newest = l;
    pthread_mutex_unlock(&lock);
    return data;
}

static void end_loan(void *user, void *data, int64_t bytes, void *stream) {
    (void)user, (void)bytes, (void)stream;
    pthread_mutex_lock(&lock);
    loan **link = &newest;
    while ((*link)->data != data) link = &(*link)->older;
    loan *l = *link;
    *link = l->older;
    pthread_mutex_unlock(&lock);
    l->drop(l->owner);
    free(l);
}

/* ---- From the exchange API ---- */

static void drop_managed(void *owner) {
    DLManagedTensorVersioned *managed = owner;
    managed->deleter(managed);
}

/* The library reports the refusal. */
static void ignore_error(void *user, const char *kind, const char *message) {
    (void)user, (void)kind, (void)message;
}

static void *borrow_from_api(void *user, int64_t bytes, void *stream) {
    (void)stream;
    const context_object *ctx = user;
    int32_t index = (int32_t)strtol(reams_context_device(ctx->context) + strlen("cuda:"), NULL, 10);
    DLTensor form = {.device = {kDLCUDA, index}, .ndim = 1, .dtype = {kDLUInt, 8, 1}, .shape = &bytes};
    DLManagedTensorVersioned *managed = NULL;
    if (ctx->api->managed_tensor_allocator(&form, &managed, NULL, ignore_error)) return NULL;
    return begin_loan((char *)managed->dl_tensor.data + managed->dl_tensor.byte_offset, managed,
                      drop_managed);
}

/* ---- From a function ---- */

static void drop_object(void *owner) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE held = PyGILState_Ensure();
    Py_DECREF((PyObject *)owner);
    PyGILState_Release(held);
}

/* Each framework has its own exception for a refusal. One such as Ctrl-C's is left for the call to raise. */
static void *borrow_from_function(void *user, int64_t bytes, void *stream) {
    (void)stream;
    const context_object *ctx = user;
    unsigned long long address = 0;
    PyObject *owner = NULL;
    PyGILState_STATE held = PyGILState_Ensure();
    PyObject *pair =
        PyObject_CallFunction(ctx->lender, "sL", reams_context_device(ctx->context), (long long)bytes);
    bool lent = pair && PyArg_ParseTuple(pair, "KO", &address, &owner);
    if (!lent) Py_XDECREF(pair);
    if (!lent && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    PyGILState_Release(held);
    return lent ? begin_loan((void *)(uintptr_t)address, pair, drop_object) : NULL;
}

reams_allocator lending_allocator(context_object *ctx) {
    if (ctx->lender == Py_None) return (reams_allocator){0};
    ctx->api = PyCapsule_CheckExact(ctx->lender) ? exchange_api_in(ctx->lender) : NULL;
    return (reams_allocator){ctx->api ? borrow_from_api : borrow_from_function, end_loan, ctx};
}
