#include "symbol.h"

#include "graph.h"
#include "indexing.h"
#include "numpy.h"

#include <structmember.h>

typedef struct symbol {
    PyObject base;
    PyObject *owner; /* the trace, which keeps the graph */
    reams_graph *graph;
    reams_value *value;
    PyObject *dtype, *shape; /* NULL until they are asked for, unless the type is not the value's own */

    /* What would be views of one array in NumPy share a count of the changes made in place, which the first
     * of them keeps. One that has missed a change cannot be used. */
    struct symbol *viewed;
    int changes, changes_seen;
    uint64_t birth; /* counts the symbols before it */
} symbol;

PyTypeObject *symbol_type;
static uint64_t births;

/* The names of a trace's attributes. */
static struct { PyObject *handle, *is_open, *read; } of_trace;

static symbol *root_of(symbol *s) { return s->viewed ? s->viewed : s; }
static int *changes_of(symbol *s) { return &root_of(s)->changes; }
static const reams_form *form_of(const symbol *s) { return reams_value_form(s->value); }

static void make_view(symbol *s, symbol *of) {
    s->viewed = (symbol *)Py_NewRef((PyObject *)root_of(of));
    s->changes_seen = *changes_of(s);
}

static symbol *new_symbol(PyTypeObject *type, PyObject *owner, reams_graph *graph, reams_value *value) {
    symbol *s = (symbol *)PyType_GenericAlloc(type, 0);
    if (s) s->owner = Py_NewRef(owner), s->graph = graph, s->value = value, s->birth = births++;
    return s;
}

static symbol *beside(symbol *s, reams_value *value) {
    return new_symbol(Py_TYPE((PyObject *)s), s->owner, s->graph, value);
}

static PyObject *symbol_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"trace", "value", "dtype", "base", NULL};
    PyObject *owner = NULL, *dtype = Py_None, *base = NULL;
    reams_value *value = NULL;
    reams_graph *graph = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO&|OO!", names, &owner, to_value, &value, &dtype,
                                     symbol_type, &base))
        return NULL;
    PyObject *handle = PyObject_GetAttr(owner, of_trace.handle);
    symbol *s = handle && to_graph(handle, (void **)&graph) ? new_symbol(type, owner, graph, value) : NULL;
    Py_XDECREF(handle);
    if (s && dtype != Py_None) s->dtype = Py_NewRef(dtype);
    if (s && base) make_view(s, (symbol *)base);
    return (PyObject *)s;
}

static void symbol_free(PyObject *self) {
    const symbol *s = (symbol *)self;
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(s->owner), Py_XDECREF(s->dtype), Py_XDECREF(s->shape), Py_XDECREF((PyObject *)s->viewed);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

/* ---- Whether it may be used ---- */

static bool is_open(PyObject *trace) {
    PyObject *answer = PyObject_GetAttr(trace, of_trace.is_open);
    Py_XDECREF(answer);
    return answer == Py_True;
}

static bool is_usable(symbol *s, PyObject *trace) {
    return s->owner == trace && s->changes_seen == *changes_of(s) && is_open(trace);
}

/* Python words the error. */
static reams_value *checked_value(PyObject *x, PyObject *trace) {
    if (!is_symbol(x)) return PyErr_Format(PyExc_TypeError, "expected a traced value, got %R", x), NULL;
    if (is_usable((symbol *)x, trace)) return ((symbol *)x)->value;
    Py_XDECREF(PyObject_CallMethod(x, "_refuse_use", "O", trace));
    return NULL;
}

static PyObject *value_in(PyObject *self, PyObject *trace) {
    reams_value *value = checked_value(self, trace);
    return value ? value_object(value) : NULL;
}

/* ---- Operations ---- */

/* From (operation, *others, **arguments), to the first output. */
static symbol *record(PyObject *self, PyObject *args, PyObject *keywords) {
    symbol *s = (symbol *)self;
    const Py_ssize_t count = PyTuple_Size(args);
    PyObject *name = PyTuple_GetItem(args, 0);
    reams_node step = {name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL};
    if (!step.operation || !limit_inputs(step.operation, count) ||
        read_arguments(step.operation, keywords ? keywords : Py_None, step.arguments) < 0)
        return NULL;
    for (Py_ssize_t k = 0; k < count; k++) {
        step.inputs[k] = checked_value(k ? PyTuple_GetItem(args, k) : self, s->owner);
        if (!step.inputs[k]) return NULL;
    }
    reams_value *outputs[REAMS_MAX_OUTPUTS];
    const reams_status status = reams_graph_apply(s->graph, &step, outputs, NULL);
    return status == REAMS_OK ? beside(s, outputs[0]) : (symbol *)raise_status(status);
}

static PyObject *apply(PyObject *self, PyObject *args, PyObject *keywords) {
    return (PyObject *)record(self, args, keywords);
}

static PyObject *view_by(PyObject *self, PyObject *args, PyObject *keywords) {
    symbol *view = record(self, args, keywords), *s = (symbol *)self;
    if (view) make_view(view, s), view->dtype = Py_XNewRef(s->dtype);
    return (PyObject *)view;
}

static PyObject *labelled(PyObject *self, PyObject *dtype) {
    symbol *s = (symbol *)self, *twin = checked_value(self, s->owner) ? beside(s, s->value) : NULL;
    if (twin) twin->dtype = Py_NewRef(dtype);
    return (PyObject *)twin;
}

static PyObject *become(PyObject *self, PyObject *other) {
    symbol *s = (symbol *)self;
    reams_value *value = checked_value(other, s->owner);
    if (!value) return NULL;
    s->value = value, s->changes_seen = ++*changes_of(s);
    return Py_NewRef(self);
}

static reams_value *read_array(PyObject *x, symbol *leader) {
    reams_value *value = NULL;
    PyObject *pair = is_usable(leader, leader->owner)
                         ? PyObject_CallMethodObjArgs(leader->owner, of_trace.read, x, NULL)
                         : NULL;
    if (pair) to_value(PyTuple_GetItem(pair, 0), (void **)&value);
    Py_XDECREF(pair);
    return value;
}

static reams_value *plain_value(PyObject *x, symbol *leader) {
    const reams_dtype dtype = form_of(leader)->dtype;
    reams_value *number = NULL;
    if (PyFloat_CheckExact(x) || PyLong_CheckExact(x)) {
        const double given = PyFloat_AsDouble(x);
        if (!PyErr_Occurred()) reams_graph_constant(leader->graph, dtype, given, &number);
        return number;
    }
    if (is_numpy_array_of(x, dtype)) return read_array(x, leader);
    symbol *s = (symbol *)x;
    return is_symbol(x) && is_usable(s, leader->owner) && form_of(s)->dtype == dtype ? s->value : NULL;
}

static symbol *first_symbol(PyObject *inputs) {
    for (Py_ssize_t k = 0; k < PyTuple_Size(inputs); k++)
        if (is_symbol(PyTuple_GetItem(inputs, k))) return (symbol *)PyTuple_GetItem(inputs, k);
    return NULL;
}

static bool read_plain_node(PyObject *inputs, PyObject *arguments, symbol *leader, reams_node *step) {
    if (form_of(leader)->dtype > REAMS_COMPLEX128 || PyTuple_Size(inputs) > REAMS_MAX_INPUTS) return false;
    for (Py_ssize_t k = 0; k < PyTuple_Size(inputs); k++) {
        step->inputs[k] = plain_value(PyTuple_GetItem(inputs, k), leader);
        if (!step->inputs[k]) return false;
    }
    return read_arguments(step->operation, arguments, step->arguments) >= 0;
}

bool record_plainly(const char *operation, PyObject *inputs, PyObject *arguments, int count,
                    PyObject **results) {
    symbol *leader = first_symbol(inputs);
    reams_node step = {operation};
    reams_value *values[MOST_RESULTS];
    bool ok = leader && read_plain_node(inputs, arguments, leader, &step) &&
              apply_node(leader->graph, &step, count, values) == REAMS_OK;
    for (int k = 0; ok && k < count; k++) ok = (results[k] = (PyObject *)beside(leader, values[k])) != NULL;
    for (int k = 0; !ok && k < count; k++) Py_CLEAR(results[k]);
    if (!ok && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return ok;
}

/* Takes an operation with one output, and a tuple of inputs. Gives None where the general path is needed. */
static PyObject *apply_plainly(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    PyObject *result = NULL;
    if (count != 2) return PyErr_Format(PyExc_TypeError, "expected 2 arguments, got %zd", count);
    const char *operation = PyUnicode_AsUTF8AndSize(args[0], NULL);
    const bool is_done =
        !operation || record_plainly(operation, args[1], Py_None, 1, &result) || PyErr_Occurred();
    return is_done ? result : Py_NewRef(Py_None);
}

static bool are_symbols(PyObject *tuple) {
    for (Py_ssize_t k = 0; k < PyTuple_Size(tuple); k++)
        if (!is_symbol(PyTuple_GetItem(tuple, k))) return false;
    return true;
}

/* Takes an operation, its parts and a dict of arguments. Traced values of one floating type need none of
 * NumPy's rules; for any others, it gives None. */
static PyObject *join_plainly(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (count != 3) return PyErr_Format(PyExc_TypeError, "expected 3 arguments, got %zd", count);
    if (!PyList_Check(args[1]) && !PyTuple_Check(args[1])) Py_RETURN_NONE;
    const char *operation = PyUnicode_AsUTF8AndSize(args[0], NULL);
    PyObject *parts = operation ? PySequence_Tuple(args[1]) : NULL, *whole = NULL;
    if (parts && are_symbols(parts)) record_plainly(operation, parts, args[2], 1, &whole);
    Py_XDECREF(parts);
    return whole || PyErr_Occurred() ? whole : Py_NewRef(Py_None);
}

/* np.where, with this as the condition. Gives None where the general path is needed. */
static PyObject *choose_plainly(PyObject *self, PyObject *choices) {
    symbol *s = (symbol *)self, *leader = first_symbol(choices);
    reams_node step = {"where"};
    reams_value *chosen = NULL;
    bool ok = leader && PyTuple_Size(choices) == 2 && is_usable(s, leader->owner) &&
              read_plain_node(choices, Py_None, leader, &step);
    step.inputs[2] = step.inputs[1], step.inputs[1] = step.inputs[0], step.inputs[0] = s->value;
    if (ok && reams_graph_apply(s->graph, &step, &chosen, NULL) == REAMS_OK)
        return (PyObject *)beside(s, chosen);
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
    return PyErr_Clear(), Py_NewRef(Py_None);
}

static PyObject *count_symbols(PyObject *module, PyObject *unused) {
    return (void)module, (void)unused, PyLong_FromUnsignedLongLong(births);
}

/* ---- Arithmetic, by the names that NumPy and the graph share ---- */

static PyObject *operate(const char *operation, PyObject *a, PyObject *b) {
    PyObject *inputs = PyTuple_Pack(2, a, b), *result = NULL;
    if (inputs && !record_plainly(operation, inputs, Py_None, 1, &result) && !PyErr_Occurred())
        result = PyObject_CallMethod(is_symbol(a) ? a : b, "_operate", "sOO", operation, a, b);
    Py_XDECREF(inputs);
    return result;
}

static PyObject *add(PyObject *a, PyObject *b) { return operate("add", a, b); }
static PyObject *subtract(PyObject *a, PyObject *b) { return operate("subtract", a, b); }
static PyObject *multiply(PyObject *a, PyObject *b) { return operate("multiply", a, b); }
static PyObject *divide(PyObject *a, PyObject *b) { return operate("divide", a, b); }
static PyObject *matmul(PyObject *a, PyObject *b) { return operate("matmul", a, b); }

/* ---- Indexing ---- */

static PyObject *get_item(PyObject *self, PyObject *index) {
    symbol *s = (symbol *)self;
    reams_value *value = is_usable(s, s->owner) ? index_plainly(s->graph, s->value, index) : NULL;
    if (!value) return PyObject_CallMethod(self, "_index", "(O)", index);
    if (value == s->value && form_of(s)->ndim) return Py_NewRef(self);
    symbol *part = beside(s, value);
    if (part) part->dtype = Py_XNewRef(s->dtype);
    if (part && form_of(part)->ndim) make_view(part, s); /* otherwise NumPy gives a scalar */
    return (PyObject *)part;
}

/* ---- The type ---- */

static PyObject *get_dtype(PyObject *self, void *unused) {
    symbol *s = (symbol *)self;
    if (!s->dtype) s->dtype = numpy_dtype(form_of(s)->dtype);
    return (void)unused, Py_XNewRef(s->dtype);
}

static PyObject *get_shape(PyObject *self, void *unused) {
    symbol *s = (symbol *)self;
    if (!s->shape) s->shape = tuple_of(form_of(s)->ndim, form_of(s)->shape);
    return (void)unused, Py_XNewRef(s->shape);
}

static PyObject *get_ndim(PyObject *self, void *unused) {
    return (void)unused, PyLong_FromLong(form_of((symbol *)self)->ndim);
}

static PyObject *get_birth(PyObject *self, void *unused) {
    return (void)unused, PyLong_FromUnsignedLongLong(root_of((symbol *)self)->birth);
}

#define WITH_KEYWORDS(function) (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

static PyMethodDef methods[] = {{"value_in", value_in, METH_O, NULL},
                                {"apply", WITH_KEYWORDS(apply), NULL},
                                {"view_by", WITH_KEYWORDS(view_by), NULL},
                                {"labelled", labelled, METH_O, NULL},
                                {"become", become, METH_O, NULL},
                                {"choose_plainly", choose_plainly, METH_VARARGS, NULL},
                                {0}};
static PyMemberDef members[] = {{"owner", T_OBJECT_EX, offsetof(symbol, owner), READONLY, NULL}, {0}};
static PyGetSetDef properties[] = {
    {"dtype", get_dtype}, {"shape", get_shape}, {"ndim", get_ndim}, {"_birth", get_birth}, {0}};

static PyType_Slot slots[] = {{Py_nb_add, add},
                              {Py_nb_subtract, subtract},
                              {Py_nb_multiply, multiply},
                              {Py_nb_true_divide, divide},
                              {Py_nb_matrix_multiply, matmul},
                              {Py_mp_subscript, get_item},
                              {Py_tp_new, symbol_new},
                              {Py_tp_dealloc, symbol_free},
                              {Py_tp_methods, methods},
                              {Py_tp_members, members},
                              {Py_tp_getset, properties},
                              {0}};

static PyType_Spec symbol_spec = {"reams._core.Symbol", sizeof(symbol), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};

bool create_symbol_type(void) {
    of_trace.handle = PyUnicode_InternFromString("handle"),
    of_trace.read = PyUnicode_InternFromString("read");
    of_trace.is_open = PyUnicode_InternFromString("is_open");
    symbol_type = PyErr_Occurred() ? NULL : (PyTypeObject *)PyType_FromSpec(&symbol_spec);
    return symbol_type;
}

PyMethodDef symbol_functions[] = {{"apply_plainly", FAST_METHOD(apply_plainly), NULL},
                                  {"join_plainly", FAST_METHOD(join_plainly), NULL},
                                  {"count_symbols", count_symbols, METH_NOARGS, NULL},
                                  {0}};
