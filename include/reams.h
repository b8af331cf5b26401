/* Reams: linear algebra on whole stacks of matrices, on the CPU and on CUDA GPUs.
 *
 * Errors. Whatever can fail returns a reams_status, and reams_last_error() says why. A failed call makes no
 * new outputs, and one that you gave may still hold its old values, so check every call. A call on a NULL
 * handle (a context, tensor, reader and so on) fails, and keeps the earlier message.
 *
 * Arguments. They come in the order: context, inputs, parameters, outputs. Only einsum's subscripts and a
 * sparse matrix's size come before the inputs that they describe.
 *
 * Inputs. Any view is valid: transposed, sliced, broadcast, overlapping, reversed, empty. Matrices are the
 * last two axes; the axes before them are the batch, and broadcast. Inputs are never modified.
 *
 * Outputs. An operation's output is a reams_tensor **. NULL: not wanted, and not computed. A pointer to NULL:
 * allocated. A pointer to a tensor: written through its strides. An empty tensor is resized; any other wrong
 * shape or type is an error. An output may overlap an input, but not itself or another output. Views and
 * functions that make a tensor from nothing always set `*out` to a new one.
 *
 * Status. The last output, `info`, holds an int32 for each matrix: 0 fine, k > 0 failed at step k, -1
 * non-finite input, -2 a result that overflows. A failed matrix gets NaN (integers: -1) and leaves its
 * neighbours untouched; a failed right-hand side spoils only its own column. With `info`, failure is data and
 * the call does not wait for the GPU. Without it the call waits, and the first failed matrix is its error;
 * outputs that you gave are still filled. Determinants, eigenvalues, singular values, R, norms and condition
 * numbers overflow to infinity instead, with status 0.
 *
 * Handles. They keep alive what they need, and may be released in any order, from any thread, with work
 * queued. Releasing NULL does nothing. Every call is safe from many threads, but writing one tensor from two
 * needs your own lock, and a reader, writer, solver, net or graph serves one thread at a time.
 *
 * Options. A struct of options starts with its size, zeros mean defaults, and NULL means all of them.
 */
#ifndef REAMS_H
#define REAMS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define REAMS_VERSION "0.1.0"
#define REAMS_MAX_DIMS 16

typedef struct reams_context reams_context;
typedef struct reams_tensor reams_tensor;

/* ---- Errors ------------------------------------------------------------------------------------------- */

typedef int32_t reams_status;
enum {
    REAMS_OK = 0,
    REAMS_ERROR_ARGUMENT = 1,    /* a rule was broken; nothing changed */
    REAMS_ERROR_NUMERICAL = 2,   /* a matrix failed, and no `info` was asked for */
    REAMS_ERROR_MEMORY = 3,      /* host or device memory ran out */
    REAMS_ERROR_FILE = 4,        /* a file cannot be read or written, or is not what it should be */
    REAMS_ERROR_UNAVAILABLE = 5, /* a device, library or provider is missing */
    REAMS_ERROR_DEVICE = 6,      /* the driver or a vendor library failed */
    REAMS_ERROR_SHAPE = 7,       /* an input's shape does not suit the operation; nothing changed */
    REAMS_ERROR_CANCELLED = 8,   /* see reams_cancel */
    REAMS_ERROR_STALE = 9        /* a net must be prepared again */
};

/* The message of this thread's last failure, valid until its next one. */
const char *reams_last_error(void);
const char *reams_version(void);

/* ---- Contexts ----------------------------------------------------------------------------------------- */

/* Opens "cpu", "cuda", "cuda:1", or "auto": the first GPU if its card, driver and NVRTC work together, and
 * otherwise the CPU. Where they do not, "cuda" fails with REAMS_ERROR_UNAVAILABLE, and says what to install.
 * A GPU starts on first use. Work goes to its primary CUDA context and its legacy stream. */
reams_status reams_open(const char *device, reams_context **ctx);
void reams_close(reams_context *ctx);

/* Memory for tensors and scratch, aligned to 16 bytes (256 on a GPU) and ordered on `stream` as
 * cudaMallocAsync's is. `allocate` returns NULL when there is none. The allocator and the stream must outlive
 * the tensors made with them. */
typedef struct reams_allocator {
    void *(*allocate)(void *user, int64_t bytes, void *stream);
    void (*release)(void *user, void *data, int64_t bytes, void *stream);
    void *user;
} reams_allocator;

typedef struct reams_context_options {
    uint32_t size;        /* sizeof(reams_context_options) */
    int32_t threads;      /* CPU threads, at most 4096; by default OMP_NUM_THREADS, or the cores */
    void *stream;         /* a cudaStream_t or CUstream */
    const char *provider; /* used wherever it can run the call: see reams_last_provider */
    reams_allocator allocator;

    /* Asked during work, on the thread that made the call and at most 20 times a second. Non-zero cancels
     * that one call. It must not run work of its own on Reams. */
    int32_t (*should_cancel)(void *user);
    void *user;
} reams_context_options;

/* A context never changes. This cheaply makes another on the same device; zero options keep the parent's. */
reams_status reams_derive(const reams_context *parent, const reams_context_options *options,
                          reams_context **ctx);

/* Waits for the work queued on the context's stream. */
reams_status reams_synchronize(const reams_context *ctx);

/* Makes running and later work on this context, but not on those derived from it, stop early with
 * REAMS_ERROR_CANCELLED; outputs that you gave may be partly written. What a GPU has queued, and a LAPACK
 * call on one matrix, still finish. It is safe from any thread and in a signal handler. */
void reams_cancel(reams_context *ctx);

/* "cpu" or "cuda:N". */
const char *reams_context_device(const reams_context *ctx);

/* What ran this thread's last call. CPU: "avx512", "avx2", "baseline" or "lapack". GPU: "lane", "team",
 * "tree", "relay", "iteration", "blocked", "tile", "cublas", "cusolver", "cusparse" or "magma". */
const char *reams_last_provider(void);

typedef struct reams_library {
    const char *name;
    int32_t available;
    char detail[244]; /* its version, or why it is missing */
} reams_library;

/* The hardware and libraries behind a context. Describing a library loads it. */
int32_t reams_library_count(const reams_context *ctx);
reams_status reams_describe_library(const reams_context *ctx, int32_t index, reams_library *library);

/* A start-up step, a compilation or a phase of a call, timed on the host in seconds. */
typedef struct reams_event {
    char name[64];
    double delta;      /* how long it took */
    double cumulative; /* from the opening of the device to its end */
} reams_event;

/* Copies the device's latest events, at most `capacity` and at most 256, oldest first. Returns how many. */
int32_t reams_read_events(const reams_context *ctx, reams_event *events, int32_t capacity);

/* ---- Tensors ------------------------------------------------------------------------------------------ */

typedef int32_t reams_dtype;
enum {
    REAMS_FLOAT32 = 0,
    REAMS_FLOAT64 = 1,
    REAMS_COMPLEX64 = 2,
    REAMS_COMPLEX128 = 3,
    REAMS_INT32 = 4,
    REAMS_INT64 = 5
};

/* "float32" and so on, and an element's bytes; NULL and 0 for an unknown type. */
const char *reams_dtype_name(reams_dtype dtype);
int64_t reams_dtype_size(reams_dtype dtype);

/* What a tensor is, apart from its memory. */
typedef struct reams_form {
    reams_dtype dtype;
    int32_t ndim;
    int64_t shape[REAMS_MAX_DIMS];
} reams_form;

/* A new row-major tensor on the context's device, its elements unset. */
reams_status reams_empty(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                         reams_tensor **out);

/* A number for a tensor of any type: (reams_scalar){2.5}, {0, 1} for i, or {.whole = n} for an integer that a
 * double might not hold. Set `re` or `whole`: a scalar in which both are set and disagree is refused. */
typedef struct reams_scalar {
    double re, im;
    int64_t whole;
    int32_t has_both; /* both count as set even where zero, as reams_get leaves them for an integer */
} reams_scalar;

/* Like reams_empty, but filled. */
reams_status reams_zeros(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                         reams_tensor **out);
reams_status reams_ones(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                        reams_tensor **out);
reams_status reams_full(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                        reams_scalar value, reams_tensor **out);

/* Identity matrices in the last two axes, which need not be equal. */
reams_status reams_eye(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                       reams_tensor **out);

/* start, start + step, ... up to but without `stop`, worked out in double precision. An integer type must
 * hold each of them exactly. */
reams_status reams_arange(const reams_context *ctx, reams_dtype dtype, double start, double stop, double step,
                          reams_tensor **out);

/* Uniform on [0, 1) or standard normal, in each real and imaginary part. An element depends only on the seed
 * and its flat index, so every device gives the same values (normal ones, within rounding). */
typedef int32_t reams_distribution;
enum { REAMS_UNIFORM = 0, REAMS_NORMAL = 1 };
reams_status reams_random(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                          reams_distribution distribution, uint64_t seed, reams_tensor **out);

typedef struct reams_wrap_options {
    uint32_t size;               /* sizeof(reams_wrap_options) */
    int32_t read_only;           /* refuse the tensor as an output */
    void (*deleter)(void *user); /* run once, after the last release and the work queued on the memory */
    void *user;
} reams_wrap_options;

/* Views your own memory on the context's device. `data` points at element (0, ..., 0). Strides count
 * elements; NULL means row-major. If the call fails, the deleter is not run. */
reams_status reams_wrap(const reams_context *ctx, void *data, reams_dtype dtype, int32_t ndim,
                        const int64_t *shape, const int64_t *strides, const reams_wrap_options *options,
                        reams_tensor **out);

/* One more owner of the same tensor, and one fewer. */
reams_tensor *reams_retain(reams_tensor *a);
void reams_release(reams_tensor *a);

/* What a tensor is. For NULL these give 0 or NULL, and the type -1. */
reams_dtype reams_dtype_of(const reams_tensor *a);
int32_t reams_ndim(const reams_tensor *a);
const int64_t *reams_shape(const reams_tensor *a);
const int64_t *reams_strides(const reams_tensor *a);
int64_t reams_size(const reams_tensor *a);
void *reams_data(const reams_tensor *a); /* element (0, ..., 0), on the tensor's device */
const char *reams_device(const reams_tensor *a);
int32_t reams_is_read_only(const reams_tensor *a);

/* One element, on any device, at an index for each axis. On a GPU, reading waits. It sets all of `value`,
 * so write a changed integer back as a new scalar: (reams_scalar){.whole = value.whole + 1}. */
reams_status reams_get(const reams_context *ctx, const reams_tensor *a, const int64_t *index,
                       reams_scalar *value);
reams_status reams_set(const reams_context *ctx, reams_tensor *a, const int64_t *index, reams_scalar value);
reams_status reams_fill(const reams_context *ctx, reams_tensor *a, reams_scalar value);

/* Gives a contiguous tensor another shape, for all its owners, with its elements in the same flat order. If
 * the storage is too small it grows, which wrapped or exported memory cannot; its other views stay valid, and
 * reams_data changes. New elements are unset, and with REAMS_DISCARD so are the old ones after growing. */
typedef int32_t reams_resize_mode;
enum { REAMS_KEEP = 0, REAMS_DISCARD = 1 };
reams_status reams_resize(const reams_context *ctx, reams_tensor *a, int32_t ndim, const int64_t *shape,
                          reams_resize_mode mode);

/* Copies `a`, from any device, to a new row-major tensor on the context's device or into the given one, on
 * any device. A copy between devices waits. */
reams_status reams_copy(const reams_context *ctx, const reams_tensor *a, reams_tensor **out);

/* Converts to another type. Complex to real keeps the real part. Real to integer rounds towards zero and
 * saturates, with 0 for NaN; int64 to int32 wraps. */
reams_status reams_cast(const reams_context *ctx, const reams_tensor *a, reams_dtype dtype,
                        reams_tensor **out);

/* Writes the elements as nested lists, eliding the middle of long axes. Like snprintf, it cuts the text to
 * fit `capacity` bytes, and gives its full length in `length` (may be NULL). */
reams_status reams_format(const reams_context *ctx, const reams_tensor *a, char *text, int64_t capacity,
                          int64_t *length);

/* ---- Views -------------------------------------------------------------------------------------------- */

/* A view is a new tensor with its own shape on the same storage: nothing is copied, and each sees the other's
 * writes. Negative axes and indices count from the end. */

reams_status reams_alias(const reams_tensor *a, reams_tensor **out);

/* The same elements in row-major order under another shape, in which one extent may be -1. reams_view fails
 * where the strides do not allow it, and reams_reshape then copies. */
reams_status reams_view(const reams_tensor *a, int32_t ndim, const int64_t *shape, reams_tensor **out);
reams_status reams_reshape(const reams_context *ctx, const reams_tensor *a, int32_t ndim,
                           const int64_t *shape, reams_tensor **out);

/* An alias if `a` is row-major already, and otherwise a copy that is. */
reams_status reams_contiguous(const reams_context *ctx, const reams_tensor *a, reams_tensor **out);
int32_t reams_is_contiguous(const reams_tensor *a);

/* Swaps two axes; or reorders all, so that axis i of the view is axes[i] of `a`. */
reams_status reams_transpose(const reams_tensor *a, int32_t axis1, int32_t axis2, reams_tensor **out);
reams_status reams_permute(const reams_tensor *a, const int32_t *axes, reams_tensor **out);

/* Python's start:stop:step along an axis. Bounds are clipped: INT64_MAX and INT64_MIN mean "to the end". */
reams_status reams_slice(const reams_tensor *a, int32_t axis, int64_t start, int64_t stop, int64_t step,
                         reams_tensor **out);

/* One index along an axis, which goes. */
reams_status reams_select(const reams_tensor *a, int32_t axis, int64_t index, reams_tensor **out);

/* Broadcasts to a shape. */
reams_status reams_expand(const reams_tensor *a, int32_t ndim, const int64_t *shape, reams_tensor **out);

/* The elements whose index on axis2 is that on axis1 plus `offset`. A new last axis replaces the two. */
reams_status reams_diagonal(const reams_tensor *a, int64_t offset, int32_t axis1, int32_t axis2,
                            reams_tensor **out);

/* Any layout that stays inside the storage. `offset` counts elements from the first of `a`. */
reams_status reams_as_strided(const reams_tensor *a, int32_t ndim, const int64_t *shape,
                              const int64_t *strides, int64_t offset, reams_tensor **out);

/* ---- DLPack ------------------------------------------------------------------------------------------- */

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Shares a tensor's memory, ready to read on the context's stream. The consumer owes one call of the deleter.
 * The legacy struct cannot say "read-only", so it refuses such tensors. */
reams_status reams_to_dlpack(const reams_context *ctx, const reams_tensor *a,
                             struct DLManagedTensorVersioned **out);
reams_status reams_to_dlpack_legacy(const reams_context *ctx, const reams_tensor *a,
                                    struct DLManagedTensor **out);

/* Views memory that is on the context's device. These always take `managed` over: its deleter runs once,
 * when the tensor is done with, or at once if the call fails. The tensor is read-only if the flags say so;
 * the legacy struct has none, so it is for you to know whether its memory may be written. */
reams_status reams_from_dlpack(const reams_context *ctx, struct DLManagedTensorVersioned *managed,
                               reams_tensor **out);
reams_status reams_from_dlpack_legacy(const reams_context *ctx, struct DLManagedTensor *managed,
                                      reams_tensor **out);

/* ---- Files -------------------------------------------------------------------------------------------- */

/* A tensor that is read from a file is an output like an operation's, so start it as NULL. */

/* Reads a .npy file (format 1.0 to 3.0, either order, either byte order) onto the context's device. */
reams_status reams_load(const reams_context *ctx, const char *path, reams_tensor **out);

/* Writes a .npy file from any device. The file is replaced whole or not at all. */
reams_status reams_save(const reams_context *ctx, const reams_tensor *a, const char *path);

/* Reads a .npy file in chunks, for an array that is larger than memory. */
typedef struct reams_reader reams_reader;
reams_status reams_reader_new(const char *path, reams_reader **out);
void reams_reader_release(reams_reader *reader);

/* The type and shape of the whole array. */
const reams_form *reams_reader_form(const reams_reader *reader);

/* An element's bytes in the file: fewer than its type's for float16, booleans, integers of 8 and 16 bits
 * and uint32, which are widened as they are read. For NULL, 0. */
int64_t reams_reader_stored_size(const reams_reader *reader);

/* The chunk of the given shape that begins at index `start`, each with an entry for every axis. A pipe serves
 * only chunks that follow one another in the file. */
reams_status reams_reader_read(const reams_context *ctx, reams_reader *reader, const int64_t *start,
                               const int64_t *shape, reams_tensor **out);

/* Writes a .npy file in chunks. Each chunk, of any shape and on any device, adds its elements in row-major
 * order. Once all are there, finishing puts the file in place; until then `path` is untouched, and releasing
 * the writer leaves no trace. */
typedef struct reams_writer reams_writer;
reams_status reams_writer_new(const char *path, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                              reams_writer **out);
reams_status reams_writer_write(const reams_context *ctx, reams_writer *writer, const reams_tensor *chunk);
reams_status reams_writer_finish(reams_writer *writer);
void reams_writer_release(reams_writer *writer);

/* ---- Elements, sums and norms ------------------------------------------------------------------------- */

/* a + b, a - b, a b and a / b for tensors of one type, which broadcast. Integers wrap, and do not divide. */
reams_status reams_add(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                       reams_tensor **out);
reams_status reams_subtract(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                            reams_tensor **out);
reams_status reams_multiply(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                            reams_tensor **out);
reams_status reams_divide(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                          reams_tensor **out);
reams_status reams_scale(const reams_context *ctx, const reams_tensor *a, reams_scalar factor,
                         reams_tensor **out);
reams_status reams_conjugate(const reams_context *ctx, const reams_tensor *a, reams_tensor **out);

/* a where `condition`, of any type, is not zero, and b elsewhere. With an `info` seen as (..., 1, 1) for the
 * condition, this keeps the old value a of each failed matrix without leaving the GPU. */
reams_status reams_where(const reams_context *ctx, const reams_tensor *condition, const reams_tensor *a,
                         const reams_tensor *b, reams_tensor **out);

/* The sum over the given axes, or over all if `axes` is NULL. With `keep_axes` they stay, with extent 1.
 * int32 sums to int64. Floating sums are pairwise, and repeat bit for bit. */
reams_status reams_sum(const reams_context *ctx, const reams_tensor *a, int32_t axis_count,
                       const int32_t *axes, int32_t keep_axes, reams_tensor **out);

/* (sum of |x|^p)^(1/p) over the same choice of axes; real. p = INFINITY gives the largest |x|, -INFINITY the
 * least, and 0 the number of non-zeros. Nothing overflows or underflows unless the result does. */
reams_status reams_vector_norm(const reams_context *ctx, const reams_tensor *a, double p, int32_t axis_count,
                               const int32_t *axes, int32_t keep_axes, reams_tensor **out);

typedef int32_t reams_norm;
enum {
    REAMS_NORM_1 = 1,            /* the largest sum of |x| over a column */
    REAMS_NORM_MINUS_1 = -1,     /* the least */
    REAMS_NORM_2 = 2,            /* the largest singular value */
    REAMS_NORM_MINUS_2 = -2,     /* the least */
    REAMS_NORM_INF = 100,        /* the largest sum of |x| over a row */
    REAMS_NORM_MINUS_INF = -100, /* the least */
    REAMS_NORM_FROBENIUS = 101,
    REAMS_NORM_NUCLEAR = 102 /* the sum of the singular values */
};

/* a (..., m, n)  ->  (...), real. An empty matrix gives 0, and one whose singular values fail gives NaN. */
reams_status reams_matrix_norm(const reams_context *ctx, const reams_tensor *a, reams_norm p,
                               reams_tensor **out);

/* ---- Products ----------------------------------------------------------------------------------------- */

/* These take all six types, never use TF32, and never expand a broadcast operand in memory. */

/* a (..., m, k), b (..., k, n)  ->  (..., m, n). As in NumPy, an `a` with one axis is a row and such a `b` is
 * a column, and the result lacks that axis. */
reams_status reams_matmul(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                          reams_tensor **out);

/* alpha matmul(a, b) + beta c, where c broadcasts to the product's shape. Give c as the output too to update
 * it in place. With beta = 0, c is never read. For integers, alpha and beta must be below 2^53 in size. */
reams_status reams_addmm(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                         const reams_tensor *c, reams_scalar alpha, reams_scalar beta, reams_tensor **out);

/* The sum of conj(a) b along the last axis.  a (..., n), b (..., n)  ->  (...) */
reams_status reams_vecdot(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                          reams_tensor **out);

/* The product of p >= 1 factors, by repeated squaring.  a (..., n, n)  ->  (..., n, n) */
reams_status reams_matrix_power(const reams_context *ctx, const reams_tensor *a, int64_t p,
                                reams_tensor **out);

/* NumPy's einsum, such as "...ij,...jk->...ik" or "ii", on at most REAMS_MAX_INPUTS operands. The order of
 * the products is chosen for the fewest operations. */
reams_status reams_einsum(const reams_context *ctx, const char *subscripts, int32_t count,
                          const reams_tensor *const *operands, reams_tensor **out);

/* ---- Solves and factorisations ------------------------------------------------------------------------ */

/* Right-hand sides b are matrices (..., n, k), or one vector (n); x has the same kind and the broadcast
 * batch. Unless it says otherwise, info is k > 0 for an exactly zero pivot at step k, and without `info`
 * non-finite input gives NaN and no error. */

typedef int32_t reams_triangle;
enum { REAMS_LOWER = 0, REAMS_UPPER = 1 };

/* Whether to solve with A, A^T or A^H. */
typedef int32_t reams_transposition;
enum { REAMS_PLAIN = 0, REAMS_TRANSPOSED = 1, REAMS_ADJOINT = 2 };

/* A x = b, by LU with partial pivoting. A matrix that the batch shares is factored once. */
reams_status reams_solve(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                         reams_tensor **x, reams_tensor **info);
reams_status reams_inv(const reams_context *ctx, const reams_tensor *a, reams_tensor **inverse,
                       reams_tensor **info);

/* a (..., n, n)  ->  (...). det A = sign exp(logabsdet), where the sign has modulus 1 and logabsdet is real.
 * A singular matrix is no failure: it has determinant 0, sign 0 and logabsdet -inf. */
reams_status reams_det(const reams_context *ctx, const reams_tensor *a, reams_tensor **determinant,
                       reams_tensor **info);
reams_status reams_slogdet(const reams_context *ctx, const reams_tensor *a, reams_tensor **sign,
                           reams_tensor **logabsdet, reams_tensor **info);

/* P A = L U.
 *   a (..., m, n)  ->  lu (..., m, n), without L's unit diagonal;  pivots (..., min(m, n)), int32
 * Row i was swapped with row pivots[i], counted from 0. A matrix that is singular, or whose factors overflow,
 * has its status but keeps its factors. */
reams_status reams_lu_factor(const reams_context *ctx, const reams_tensor *a, reams_tensor **lu,
                             reams_tensor **pivots, reams_tensor **info);

/* A x = b from square factors. The pivots are int32 or int64; one outside 0 to n - 1 counts as non-finite
 * input. */
reams_status reams_lu_solve(const reams_context *ctx, const reams_tensor *lu, const reams_tensor *pivots,
                            const reams_tensor *b, reams_transposition form, reams_tensor **x,
                            reams_tensor **info);

/* A = P L U, as three matrices. A singular matrix is no failure.
 *   a (..., m, n)  ->  p;  l (..., m, k), with a unit diagonal;  u (..., k, n);  k = min(m, n) */
typedef int32_t reams_permutation;
enum {
    REAMS_AS_MATRIX = 0,   /* p is (..., m, m) */
    REAMS_AS_INDICES = 1,  /* p is (..., m), int32: row i of A is row p[i] of L U */
    REAMS_APPLIED_TO_L = 2 /* p has no columns, and l is P L */
};
reams_status reams_lu(const reams_context *ctx, const reams_tensor *a, reams_permutation permutation,
                      reams_tensor **p, reams_tensor **l, reams_tensor **u, reams_tensor **info);

/* A = L L^H or U^H U. Only that triangle of A is read, and of its diagonal only the real part. The factor's
 * other triangle is zero. info: k > 0 if the leading minor of order k is not positive definite. */
reams_status reams_cholesky(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                            reams_tensor **factor, reams_tensor **info);
reams_status reams_cholesky_solve(const reams_context *ctx, const reams_tensor *factor, const reams_tensor *b,
                                  reams_triangle triangle, reams_tensor **x, reams_tensor **info);

/* The inverse of A from its factor, exactly Hermitian. */
reams_status reams_cholesky_inverse(const reams_context *ctx, const reams_tensor *factor,
                                    reams_triangle triangle, reams_tensor **inverse, reams_tensor **info);

/* A[order][:, order] = L L^H for positive semidefinite A, of which the lower triangle is read.
 *   a (..., n, n)  ->  l (..., n, min(n, max_rank));  order (..., n), int32;  rank (...), int64
 * It stops when no pivot is above atol + rtol x the first, and L's columns from the rank on are zero. A
 * negative argument takes its default: n for max_rank, 0 for atol, and for rtol n eps, or 0 if atol is
 * positive. info: k > 0 if what remains after k - 1 steps shows that A is not semidefinite. */
reams_status reams_pivoted_cholesky(const reams_context *ctx, const reams_tensor *a, int64_t max_rank,
                                    double atol, double rtol, reams_tensor **l, reams_tensor **order,
                                    reams_tensor **rank, reams_tensor **info);

/* Bunch and Kaufman's factors of a Hermitian matrix, or else of a symmetric one, from its lower triangle.
 *   a (..., n, n)  ->  ld (..., n, n), as LAPACK's hetrf and sytrf leave it;  pivots (..., n), int32
 * The pivots are LAPACK's, less 1 where they are positive. A matrix that is singular, or whose factors
 * overflow, has its status but keeps its factors. The solve must be given the same `hermitian`; pivots that
 * cannot be these count as non-finite input. */
reams_status reams_ldl_factor(const reams_context *ctx, const reams_tensor *a, int32_t hermitian,
                              reams_tensor **ld, reams_tensor **pivots, reams_tensor **info);
reams_status reams_ldl_solve(const reams_context *ctx, const reams_tensor *ld, const reams_tensor *pivots,
                             const reams_tensor *b, int32_t hermitian, reams_tensor **x, reams_tensor **info);

/* A x = b for tridiagonal A, with partial pivoting.  diagonal (..., n);  below and above (..., n - 1) */
reams_status reams_solve_tridiagonal(const reams_context *ctx, const reams_tensor *below,
                                     const reams_tensor *diagonal, const reams_tensor *above,
                                     const reams_tensor *b, reams_tensor **x, reams_tensor **info);

/* A x = b, reading only one triangle of A, and with `unit_diagonal` not its diagonal. */
reams_status reams_solve_triangular(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                                    reams_triangle triangle, reams_transposition form, int32_t unit_diagonal,
                                    reams_tensor **x, reams_tensor **info);

/* A = Q R by Householder reflections, with LAPACK's signs.  a (..., m, n)  ->  q (..., m, k), r (..., k, n)
 * k is min(m, n), or m for REAMS_QR_COMPLETE. For REAMS_QR_R_ONLY, q has no columns. It cannot fail on finite
 * input. */
typedef int32_t reams_qr_mode;
enum { REAMS_QR_REDUCED = 0, REAMS_QR_COMPLETE = 1, REAMS_QR_R_ONLY = 2 };
reams_status reams_qr(const reams_context *ctx, const reams_tensor *a, reams_qr_mode mode, reams_tensor **q,
                      reams_tensor **r, reams_tensor **info);

/* The first n columns of the product of I - tau[j] v v^H over j < k, as LAPACK's orgqr gives them. Each v is
 * column j of A below the diagonal, under a 1.  a (..., m, n), tau (..., k)  ->  q (..., m, n), for m >= n >=
 * k */
reams_status reams_householder_product(const reams_context *ctx, const reams_tensor *a,
                                       const reams_tensor *tau, reams_tensor **q, reams_tensor **info);

/* ---- Hermitian eigenproblems -------------------------------------------------------------------------- */

/* A = V diag(w) V^H for real symmetric or complex Hermitian A, of which only `triangle` is read (and of its
 * diagonal only the real part).
 *   a (..., n, n)  ->  w (..., n), real and ascending;  v (..., n, n), an eigenvector in each column
 * In each eigenvector, the first entry within 1% of the largest is real and positive.
 * info: k > 0 if the iteration did not converge. Without `info`, non-finite input gives NaN and no error. */
reams_status reams_eigh(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                        reams_tensor **w, reams_tensor **v, reams_tensor **info);
reams_status reams_eigvalsh(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                            reams_tensor **w, reams_tensor **info);

/* A v = w B v with V^H B V = I, for Hermitian A and positive definite B. With B = L L^H, the phases are those
 * that reams_eigh gives L^H V. info: k > 0 if B's leading minor of order k is not positive definite. */
reams_status reams_generalized_eigh(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b,
                                    reams_triangle triangle, reams_tensor **w, reams_tensor **v,
                                    reams_tensor **info);
reams_status reams_generalized_eigvalsh(const reams_context *ctx, const reams_tensor *a,
                                        const reams_tensor *b, reams_triangle triangle, reams_tensor **w,
                                        reams_tensor **info);

typedef int32_t reams_function;
enum { REAMS_POWER = 0, REAMS_SQRT = 1, REAMS_LOG = 2, REAMS_EXP = 3 };

/* f(A) = V diag(f(w)) V^H for Hermitian A, of which the lower triangle is read. f is x^p, sqrt, log or exp,
 * and only the first reads p.
 *   a (..., n, n)  ->  result (..., n, n), exactly Hermitian
 * Except for exp, eigenvalues are first raised to atol + rtol x the matrix's largest, if that is positive.
 * Otherwise a whole power takes them as they are; sqrt, log and other powers take a negative one as zero if
 * it is within sqrt(eps) of the largest, and fail on any other. log and p < 0 fail on zeros.
 * info: the number of eigenvalues that fail. Without `info`, non-finite input gives NaN and no error. */
reams_status reams_matrix_function(const reams_context *ctx, const reams_tensor *a, reams_function f,
                                   double p, double atol, double rtol, reams_tensor **result,
                                   reams_tensor **info);

/* The exponential of any square matrix. Without `info`, non-finite input gives NaN and no error. */
reams_status reams_expm(const reams_context *ctx, const reams_tensor *a, reams_tensor **exponential,
                        reams_tensor **info);

/* ---- General eigenproblems ---------------------------------------------------------------------------- */

/* A V = V diag(w). Both are complex, even for real A, whose eigenvalues are exactly real or exact conjugates.
 *   a (..., n, n)  ->  w (..., n), by real and then imaginary part;  v (..., n, n), unit columns
 * In each eigenvector, the first entry within 1% of the largest is real and positive.
 * info: k > 0 if the iteration did not converge. Without `info`, non-finite input is an error. */
reams_status reams_eig(const reams_context *ctx, const reams_tensor *a, reams_tensor **w, reams_tensor **v,
                       reams_tensor **info);
reams_status reams_eigvals(const reams_context *ctx, const reams_tensor *a, reams_tensor **w,
                           reams_tensor **info);

/* ---- Singular values and least squares ---------------------------------------------------------------- */

/* In this section k = min(m, n). info: > 0 if the iteration did not converge. Without `info`, non-finite
 * input is an error. A negative rcond or rtol means the default rule, which lstsq, pinv and matrix_rank
 * share. In double precision it is max(m, n) eps. Single precision is then worked in double, so that neither
 * the columns' units nor the number of rows lowers the rank: see docs/decompositions.md. */

typedef int32_t reams_svd_mode;
enum { REAMS_SVD_FULL = 0, REAMS_SVD_THIN = 1 };

/* A = U diag(s) V^H, with U and V orthonormal at any rank.
 *   a (..., m, n)  ->  u (..., m, m);  s (..., k), real and descending;  vh (..., n, n)
 *                      thin: u (..., m, k);  vh (..., k, n)
 * In each column of u, the first entry within 1% of the largest is real and positive. */
reams_status reams_svd(const reams_context *ctx, const reams_tensor *a, reams_svd_mode mode, reams_tensor **u,
                       reams_tensor **s, reams_tensor **vh, reams_tensor **info);
reams_status reams_svdvals(const reams_context *ctx, const reams_tensor *a, reams_tensor **s,
                           reams_tensor **info);

/* The x of least norm among those that minimise |b - A x|. Singular values up to rcond x the largest count as
 * zero, so 0 drops only exact zeros. A matrix that broadcasts over many b is factored once.
 *   a (..., m, n), b (..., m, r)  ->  x (..., n, r);  residuals (..., r), |b - A x|^2 at any rank;
 *                                     rank (...), int64;  s (..., k)
 * A b of shape (m) is one column: x is then (..., n), and residuals (..., 1). */
reams_status reams_lstsq(const reams_context *ctx, const reams_tensor *a, const reams_tensor *b, double rcond,
                         reams_tensor **x, reams_tensor **residuals, reams_tensor **rank, reams_tensor **s,
                         reams_tensor **info);

/* The Moore-Penrose inverse, with rcond as for lstsq.
 *   a (..., m, n)  ->  inverse (..., n, m) */
reams_status reams_pinv(const reams_context *ctx, const reams_tensor *a, double rcond, reams_tensor **inverse,
                        reams_tensor **info);

/* How many singular values are above atol + rtol x the largest. A vector or a number counts as one column.
 * atol cannot be negative, and beside a positive one a negative rtol means 0.
 *   a (..., m, n)  ->  rank (...), int64 */
reams_status reams_matrix_rank(const reams_context *ctx, const reams_tensor *a, double atol, double rtol,
                               reams_tensor **rank, reams_tensor **info);

/* |A| |A^-1|, where all norms but 2 and -2 need m = n.
 *   a (..., m, n)  ->  cond (...), real
 * A singular matrix is no failure: it gives infinity (for -2: 0, unless A is zero). An empty one gives 0. */
reams_status reams_cond(const reams_context *ctx, const reams_tensor *a, reams_norm p, reams_tensor **cond,
                        reams_tensor **info);

/* A = U P, where U has orthonormal columns (rows if m < n) and P is Hermitian and positive semidefinite.
 *   a (..., m, n)  ->  u (..., m, n);  p (..., n, n) */
reams_status reams_polar(const reams_context *ctx, const reams_tensor *a, reams_tensor **u, reams_tensor **p,
                         reams_tensor **info);

/* The orthogonal or unitary R with det R = +1 that is nearest to A in the Frobenius norm.
 *   a (..., n, n)  ->  rotation (..., n, n) */
reams_status reams_nearest_rotation(const reams_context *ctx, const reams_tensor *a, reams_tensor **rotation,
                                    reams_tensor **info);

/* ---- Sparse matrices ---------------------------------------------------------------------------------- */

/* A float32 or float64 matrix in CSR form, kept with its transpose. It copies what it is made from. */
typedef struct reams_sparse reams_sparse;

/* The inputs are vectors on any device. Indices are int32 or int64 and count from 0; the matrix keeps the
 * width of `col_indices`. Entries may come in any order, and duplicates are summed. A bad index is refused,
 * naming its entry. The pattern is analysed on the host, so these wait.
 *   offsets (rows + 1);  row_indices, col_indices, values (entries) */
reams_status reams_sparse_from_csr(const reams_context *ctx, int64_t rows, int64_t cols,
                                   const reams_tensor *offsets, const reams_tensor *col_indices,
                                   const reams_tensor *values, reams_sparse **out);
reams_status reams_sparse_from_triplets(const reams_context *ctx, int64_t rows, int64_t cols,
                                        const reams_tensor *row_indices, const reams_tensor *col_indices,
                                        const reams_tensor *values, reams_sparse **out);
void reams_sparse_release(reams_sparse *a);

/* Reads a Matrix Market file, plain or gzipped, as a float64 sparse matrix or as a dense tensor (float64,
 * complex128 or int64). Pass one output to choose. With both, a real file of coordinates fills `sparse`, and
 * any other `dense`. An error names its line. After REAMS_ERROR_FILE, errno has the system's cause, or 0 if
 * the contents are at fault. */
reams_status reams_load_matrix_market(const reams_context *ctx, const char *path, reams_sparse **sparse,
                                      reams_tensor **dense);

/* Rows and columns; the entries, with duplicates merged; the type. For NULL: NULL, 0 and -1. */
const int64_t *reams_sparse_shape(const reams_sparse *a);
int64_t reams_sparse_entries(const reams_sparse *a);
reams_dtype reams_sparse_dtype(const reams_sparse *a);

/* Copies of its arrays, each row sorted by column. */
reams_status reams_sparse_to_csr(const reams_context *ctx, const reams_sparse *a, reams_tensor **offsets,
                                 reams_tensor **col_indices, reams_tensor **values);

/* Replaces the values without a new analysis. They come in the order that the matrix was made from; for one
 * that was read from a file, in the order of reams_sparse_to_csr. */
reams_status reams_sparse_set_values(const reams_context *ctx, reams_sparse *a, const reams_tensor *values);

/* y = A x, or if `transposed` y = A' x, for a vector x of the matrix's type. */
reams_status reams_sparse_multiply(const reams_context *ctx, const reams_sparse *a, const reams_tensor *x,
                                   int32_t transposed, reams_tensor **y);

/* ---- Sparse least squares ----------------------------------------------------------------------------- */

/* Minimises |A x - b|^2 + |D x|^2, for a diagonal D, without forming A'A. The "normal residual" below is
 * A'(b - A x) - D^2 x, measured in the norm of the preconditioner's inverse and relative to that of A'b. */
typedef struct reams_solver reams_solver;

typedef int32_t reams_method;
enum { REAMS_CGNR = 0, REAMS_LSMR = 1 };

/* Where many x are equally good, AUTO without blocks gives the shortest, as does NONE from zero. */
typedef int32_t reams_preconditioner;
enum {
    REAMS_PRECONDITION_AUTO = 0, /* by blocks if given; else Jacobi, unless A is wide or lacks rank */
    REAMS_PRECONDITION_NONE = 1,
    REAMS_PRECONDITION_JACOBI = 2,
    REAMS_PRECONDITION_BLOCK_JACOBI = 3 /* a singular block falls back to its diagonal */
};

typedef struct reams_solver_options {
    uint32_t size; /* sizeof(reams_solver_options) */
    reams_method method;
    reams_preconditioner preconditioner;
    const int64_t *block_sizes; /* of consecutive blocks of columns, which cover them all */
    int64_t block_count;

    /* Splits the rows over processes. Each has its own rows of A and b, the same options, and all of D and x.
     * The hook replaces a contiguous vector on the context's device by its sum over the processes, in the
     * order of the context's stream, and returns 0. It must not keep the tensor. */
    int32_t (*all_reduce)(void *user, const reams_context *ctx, reams_tensor *vector);
    void *user;
} reams_solver_options;

/* The solver keeps the matrix alive, and each solve sees its values of the moment. */
reams_status reams_solver_new(const reams_context *ctx, reams_sparse *a, const reams_solver_options *options,
                              reams_solver **out);
void reams_solver_release(reams_solver *solver);

typedef struct reams_iteration {
    double residual; /* the square root of |A x - b|^2 + |D x|^2 */
    double normal_residual;
} reams_iteration;

/* Since zeros mean defaults, a negative tolerance or limit asks for zero. */
typedef struct reams_sparse_lstsq_options {
    uint32_t size;            /* sizeof(reams_sparse_lstsq_options) */
    const reams_tensor *damp; /* D's diagonal (cols), or one number () for all of it */
    const reams_tensor *x0;   /* the starting guess (cols), which may be the output too */
    double tolerance;         /* of the normal residual; by default, until rounding stops progress */
    double q_tolerance;       /* of Nash and Sofer's test, as in Ceres; by default there is none */
    int64_t max_iterations;   /* by default 40 cols, and at least 1000 */

    /* Called after every `progress_interval` steps (by default 1), for which the GPU waits. Non-zero stops
     * with the x so far, and with `all_reduce` stops every process, which reams_cancel does not. */
    int32_t (*progress)(void *user, int64_t iterations, const reams_iteration *step);
    void *user;
    int64_t progress_interval;
} reams_sparse_lstsq_options;

typedef int32_t reams_stop;
enum {
    REAMS_STOP_TOLERANCE = 1,
    REAMS_STOP_Q_TOLERANCE = 2,
    REAMS_STOP_STAGNATION = 3, /* rounding error prevents more progress */
    REAMS_STOP_MAX_ITERATIONS = 4,
    REAMS_STOP_CALLBACK = 5,
    REAMS_STOP_NOT_FINITE = 6, /* A, b, D or x0 holds NaN or infinity, and x is NaN */
    REAMS_STOP_BREAKDOWN = 7   /* a step, or x itself, left the range of the type */
};

/* "tolerance", "q_tolerance" and so on; NULL for an unknown reason. */
const char *reams_stop_name(reams_stop reason);

/* It belongs to the solver, and lasts until that is run again or released. */
typedef struct reams_summary {
    reams_stop reason;
    int32_t converged;  /* your tolerance was met, or x was verified to be as right as the type allows */
    int64_t iterations; /* without the steps that verify x */

    double residual_norm, damping_norm, normal_residual; /* |A x - b|, |D x| and the like, from the final x */
    const reams_iteration *history; /* the method's own estimates, from step 0 to step 2^20 at most */
    int64_t history_count;
    const reams_event *events; /* what the device logged meanwhile */
    int32_t event_count;
} reams_summary;

/* Solves, and waits. With `summary`, not converging is data; without it, it is REAMS_ERROR_NUMERICAL. Given
 * an `x` to write into, only the first solve allocates.
 *   b (rows)  ->  x (cols) */
reams_status reams_sparse_lstsq(const reams_context *ctx, reams_solver *solver, const reams_tensor *b,
                                const reams_sparse_lstsq_options *options, reams_tensor **x,
                                const reams_summary **summary);

/* ---- The table of operations -------------------------------------------------------------------------- */

#define REAMS_MAX_INPUTS 32
#define REAMS_MAX_NAMED_INPUTS 8
#define REAMS_MAX_OUTPUTS 8
#define REAMS_MAX_PARAMETERS 8

typedef int32_t reams_parameter_kind;
enum { REAMS_NUMBER = 0, REAMS_CHOICE = 1, REAMS_TEXT = 2 };

typedef struct reams_parameter {
    const char *name, *summary;
    reams_parameter_kind kind;
    const char *const *choices; /* ends with NULL */
    double default_number;      /* of a choice, its index; NaN where leaving it out is a value of its own */
    int32_t required;           /* it has no default */
} reams_parameter;

typedef struct reams_operation {
    const char *name, *summary;
    int32_t input_count, output_count, parameter_count;
    int32_t variadic;       /* the last input may be repeated */
    int32_t has_info;       /* it reports a status for each matrix */
    int32_t takes_integers; /* the type that its inputs share may be int32 or int64 */
    uint32_t index_inputs;  /* a bit for each input that has a type of its own, such as pivots */
    const char *inputs[REAMS_MAX_NAMED_INPUTS], *outputs[REAMS_MAX_OUTPUTS];
    reams_parameter parameters[REAMS_MAX_PARAMETERS];
    const char
        *failure; /* what a status k > 0 means, as in "the matrix <failure> k"; NULL if there is none */
    int32_t derivatives;    /* reams_graph_vjp and reams_graph_jvp can go through it */
    uint32_t vector_inputs; /* a bit for each input whose members have one axis */
} reams_operation;

/* The operations in turn, then NULL; or the one with this name, or NULL. */
const reams_operation *reams_operation_at(int32_t index);
const reams_operation *reams_find_operation(const char *name);

/* The value of one parameter: `text` for a choice or a text, `number` otherwise. */
typedef struct reams_argument {
    const char *name, *text;
    double number;
} reams_argument;

/* A call by name. Parameters that are left out take their defaults. */
typedef struct reams_request {
    const char *operation;
    const reams_tensor *const *inputs;
    const reams_argument *arguments;
    int32_t input_count, argument_count;
} reams_request;

/* Checks a request without running it, and gives the form of each output and of `info` (may be NULL). */
reams_status reams_infer(const reams_request *request, reams_form *outputs, reams_form *info);

/* How a request can be split into chunks: every output has `output_axes` leading axes whose members are
 * independent, and the `input_axes[k]` leading axes of input k broadcast to them. */
reams_status reams_infer_batch(const reams_request *request, int32_t *input_axes, int32_t *output_axes);

/* Runs a request. `outputs` holds one reams_tensor ** for each output of the operation. */
reams_status reams_call(const reams_context *ctx, const reams_request *request, reams_tensor **const *outputs,
                        reams_tensor **info);

/* Waits for an `info`, and gives the row-major position of its first status that is not 0; or else -1. */
reams_status reams_first_failure(const reams_context *ctx, const reams_tensor *info, int64_t *position);

/* Compiles and loads the kernels that the request would run with all its outputs, without running them.
 * Only the inputs' types, shapes and strides are read. */
reams_status reams_compile(const reams_context *ctx, const reams_request *request);

/* ---- Workspaces and nets ------------------------------------------------------------------------------ */

/* Tensors by name. It holds the tensors themselves, as reams_retain does, so that a write or a resize by any
 * owner is seen by all. */
typedef struct reams_workspace reams_workspace;
reams_status reams_workspace_new(reams_workspace **out);
void reams_workspace_release(reams_workspace *workspace);

/* Putting replaces what had the name, which cannot start with an underscore. Release what you get. */
reams_status reams_workspace_put(reams_workspace *workspace, const char *name, reams_tensor *a);
reams_status reams_workspace_get(reams_workspace *workspace, const char *name, reams_tensor **out);
reams_status reams_workspace_remove(reams_workspace *workspace, const char *name);

/* The names in turn, then NULL. They last as long as the workspace. */
const char *reams_workspace_name_at(reams_workspace *workspace, int32_t index);

/* An operation of the table on named tensors, such as {"solve", {"a", "b"}, {"x"}, "status"}; or "transpose",
 * which swaps `axis1` and `axis2`, by default the last two. A name that starts with an underscore is one of
 * the net's temporaries. Any other is in the workspace, to which an output is added if it is not there. */
typedef struct reams_net_step {
    const char *operation;
    const char *inputs[REAMS_MAX_INPUTS];
    const char *outputs[REAMS_MAX_OUTPUTS]; /* NULL: not wanted */
    const char *info; /* NULL: a run waits at its end, and the first failed matrix is its error */
    reams_argument arguments[REAMS_MAX_PARAMETERS];
} reams_net_step;

/* Steps that run in order on the context's device. The net copies them, and keeps the workspace alive. */
typedef struct reams_net reams_net;
reams_status reams_net_new(const reams_context *ctx, reams_workspace *workspace, int32_t step_count,
                           const reams_net_step *steps, reams_net **out);
void reams_net_release(reams_net *net);

/* Makes a net that is not yet prepared run its steps as few kernels, as a fused program does. */
reams_status reams_net_fuse(reams_net *net);

/* Checks the whole net, adds its outputs to the workspace, sets memory aside for its temporaries, and on a
 * GPU captures it as one CUDA graph. Nothing runs. An error names its step, counted from 0. */
reams_status reams_net_prepare(const reams_context *ctx, reams_net *net);

/* A net that was never prepared is checked as a whole, and runs once. A prepared one allocates nothing,
 * except that it records its steps again when a name has been given other memory of the same type and shape.
 */
reams_status reams_net_run(const reams_context *ctx, reams_net *net);

/* Whether a tensor of a prepared net has been removed, or has changed its type or shape. Running then fails
 * with REAMS_ERROR_STALE until the net is prepared again. */
int32_t reams_net_is_stale(reams_net *net);

/* ---- Graphs, derivatives and programs ----------------------------------------------------------------- */

/* A graph records operations on values, which have a form but no elements. Nothing runs until a part of it is
 * made a program. Values belong to their graph and last as long. After a failed call it can still be used. */
typedef struct reams_graph reams_graph;
typedef struct reams_value reams_value;
reams_status reams_graph_new(reams_graph **out);
void reams_graph_release(reams_graph *graph);

/* A value that a program will be given; and one with no axes that holds a number. Kernels take that as an
 * argument, so another number compiles nothing new. */
reams_status reams_graph_input(reams_graph *graph, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                               reams_value **out);
reams_status reams_graph_constant(reams_graph *graph, reams_dtype dtype, double number, reams_value **out);

/* For NULL, NULL. */
const reams_form *reams_value_form(const reams_value *a);

/* An operation of the table, or one of those that only graphs have (see docs/derivatives.md), such as
 * {"solve", {a, b}} or {"sum", {x}, {{"axes", "-1"}}}. */
typedef struct reams_node {
    const char *operation;
    reams_value *inputs[REAMS_MAX_INPUTS];
    reams_argument arguments[REAMS_MAX_PARAMETERS];
} reams_node;

/* Checks and records a node, and sets one of `outputs` for each that the operation has. With `info`, failure
 * is data. Without it a run waits, and fails as the plain call would, even if no output is used. */
reams_status reams_graph_apply(reams_graph *graph, const reams_node *step, reams_value **outputs,
                               reams_value **info);

/* Some values of a graph as a function of others, which may be any and count as independent. */
typedef struct reams_subgraph {
    int32_t input_count;
    reams_value *const *inputs;
    int32_t output_count;
    reams_value *const *outputs;
} reams_subgraph;

/* A loop. The step's inputs, which are new ones from reams_graph_input, stand for the carries and then for
 * one entry of each sequence. Its outputs are the next carries, and then what is to be stacked. Whatever else
 * it reads is the same at every step. */
typedef struct reams_scan {
    reams_subgraph step;
    int32_t carry_count;
    reams_value *const *initial;   /* for each carry */
    reams_value *const *sequences; /* each with a first axis of `length` */
    int64_t length;
    int32_t reverse; /* from the last entry to the first; the stacks keep the sequences' order */
} reams_scan;

/* Sets a result for each output of the step: the last carries, and the stacks. */
reams_status reams_graph_scan(reams_graph *graph, const reams_scan *loop, reams_value **results);

/* Derivatives are more values of the graph, so they compose. Reverse: from a cotangent of each output's form
 * to a gradient of each input's, where a gradient G of X means that the loss changes by Re sum(conj(G) dX).
 * Forward: from a tangent of each input's form to the change of each output. A cotangent or tangent may be
 * NULL for none, and integers take and give NULL. If `cotangents` is NULL, the loss is the sum of the
 * outputs. */
reams_status reams_graph_vjp(reams_graph *graph, const reams_subgraph *f, reams_value *const *cotangents,
                             reams_value **gradients);
reams_status reams_graph_jvp(reams_graph *graph, const reams_subgraph *f, reams_value *const *tangents,
                             reams_value **changes);

/* A subgraph that stands alone. It never changes, and serves any device and any number of threads at once. */
typedef struct reams_program reams_program;

enum {
    REAMS_FUSED = 1,     /* it runs as few kernels; see docs/fusion.md */
    REAMS_WITH_INFO = 2, /* nodes without `info` fail no run: a last output has each member's first failure */
    REAMS_UNCHECKED = 4  /* their failures go unnoticed, as suits the derivative of what has already run */
};

/* Programs of one structure share their plan and kernels, so making one again costs little. */
reams_status reams_program_new(reams_graph *graph, const reams_subgraph *f, uint32_t flags,
                               reams_program **out);
void reams_program_release(reams_program *program);

/* NULL past the last. */
const reams_form *reams_program_input(const reams_program *program, int32_t index);
const reams_form *reams_program_output(const reams_program *program, int32_t index);

/* The program for another extent of an input's axis, and of all the axes that go with that one. It fails
 * unless the entries along them are worked out apart from each other. Numbers stay as they are. */
reams_status reams_program_resize(const reams_program *program, int32_t input, int32_t axis, int64_t extent,
                                  reams_program **out);

/* The program for a batch of calls, as JAX's vmap makes one. Every output has one more axis in front, and so
 * has each input for which `is_batched` is not zero. The batch shares the other inputs. */
reams_status reams_program_batch(const reams_program *program, const int32_t *is_batched, int64_t extent,
                                 reams_program **out);

/* A program as bytes, for the same version of Reams. Saving writes nothing past `capacity`, and gives the
 * full length. Loading notices damage but not malice, so load only what you trust. */
reams_status reams_program_save(const reams_program *program, void *bytes, int64_t capacity, int64_t *length);
reams_status reams_program_load(const void *bytes, int64_t length, reams_program **out);

/* Compiles now what the first run on that device would. */
reams_status reams_program_prepare(const reams_context *ctx, const reams_program *program);

/* Counts the launches or interpreted groups of a run, and says what is fused and why the rest is not, cut to
 * `size` bytes. Either may be NULL. */
reams_status reams_program_explain(const reams_context *ctx, const reams_program *program, int64_t *kernels,
                                   char *text, int64_t size);

/* Takes a tensor of each input's form, and one reams_tensor ** for each output, as an operation does. */
reams_status reams_program_run(const reams_context *ctx, const reams_program *program,
                               const reams_tensor *const *inputs, reams_tensor **const *outputs);

/* Records a program's operations in a graph, on a value of each input's form. */
reams_status reams_graph_call(reams_graph *graph, const reams_program *program, reams_value *const *inputs,
                              reams_value **outputs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
