/* Contexts are made in Python. The latest is kept here, so that the common call need not go there. */
#pragma once
#include "extension.h"

/* A new reference to the context for a GPU's stream and lender, or with the index ON_CPU for the CPU. */
enum { ON_CPU = -1 };
PyObject *find_context(int32_t index, void *stream, PyObject *lender);

extern PyMethodDef latest_context_functions[];
