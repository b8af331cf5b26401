#include "fit.h"

#include "graph.h"

#include <reams/fit.h>

/* Takes a graph, a list of the six values of reams_fit, a tuple of its other fields, and whether failure is
 * data. Gives the fields of reams_fit_result, and then `info` or None. */
static PyObject *graph_fit(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    PyObject *given = NULL;
    reams_fit f = {sizeof f};
    int with_info = 0;
    if (!PyArg_ParseTuple(args, "O&O(piddddL)p", to_graph, &graph, &given, &f.absolute_sigma, &f.loss,
                          &f.loss_scale, &f.ftol, &f.xtol, &f.gtol, &f.max_evaluations, &with_info))
        return NULL;
    reams_value **v = array_of_values(given, 6), *info = NULL;
    if (!v) return NULL;
    f.parameters = v[0], f.residuals = v[1], f.start = v[2], f.lower = v[3], f.upper = v[4],
    f.observations = v[5];
    PyMem_Free((void *)v);
    reams_fit_result r = {0};
    const reams_status status = reams_graph_fit(graph, &f, &r, with_info ? &info : NULL);
    reams_value *const all[] = {r.x,        r.covariance, r.cost,        r.residuals, r.jacobian,
                                r.gradient, r.active,     r.evaluations, r.reason,    info};
    return list_of_values(status, sizeof all / sizeof(reams_value *), all);
}

PyMethodDef fit_functions[] = {{"graph_fit", graph_fit, METH_VARARGS, NULL}, {0}};
