/* The base of reams._tracing.traced.Traced, whose commonest operations must cost about a microsecond. */
#pragma once
#include "request.h"

bool create_symbol_type(void);
extern PyTypeObject *symbol_type;
extern PyMethodDef symbol_functions[];

static inline bool is_symbol(PyObject *object) { return PyObject_TypeCheck(object, symbol_type); }

/* Records an operation whose inputs need no conversion: symbols and NumPy's arrays of one floating type, and
 * real numbers. Gives a symbol for each output, and if `count` is greater for the status. For any other
 * inputs, or a failure, it gives false and no exception but Ctrl-C's, and the general path in Python mends
 * the call or says what is wrong. */
bool record_plainly(const char *operation, PyObject *inputs, PyObject *arguments, int count,
                    PyObject **results);
