#include "command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char FILE_OPTIONS[] =
    "  -o, --output DIR   write each result to DIR/<its name>.npy; without it, only print\n";
static const char CHUNK_OPTION[] = "  --chunk-size SIZE  bytes of inputs and results to hold at a time, such "
                                   "as 64M or 2G; by default 256M\n";
static const char DEVICE_OPTIONS[] = "  --device NAME      auto (the default), cpu, cuda or cuda:N\n"
                                     "  --threads N        CPU threads\n"
                                     "  --provider NAME    prefer this provider, such as lapack or cusolver\n"
                                     "  -v, --verbose      print what took time\n";

option_name option_for(const reams_parameter *parameter) {
    option_name name;
    snprintf(name.text, sizeof name.text, "--%s", parameter->name);
    for (char *at = name.text; (at = strchr(at, '_'));) *at = '-';
    return name;
}

static void print_general_help(void) {
    printf("usage: reams OPERATION INPUT... [-o DIR] [options]\n"
           "       reams lstsq A.mtx b.mtx [-o DIR] [options]\n"
           "       reams optimize FILE [-o DIR]         solve a BAL or g2o file\n"
           "       reams OPERATION --help\n"
           "       reams warm [OPERATION [SHAPE...]]    compile GPU kernels ahead of time\n"
           "       reams info                           list devices and libraries\n"
           "       reams --version\n\n"
           "Inputs are .npy or Matrix Market files; matrices are their last two axes.\n\noperations:\n");
    for (int32_t i = 0; reams_operation_at(i); i++)
        printf("  %-21s %s\n", reams_operation_at(i)->name, reams_operation_at(i)->summary);
    printf("\noptions:\n%s%s%s", FILE_OPTIONS, CHUNK_OPTION, DEVICE_OPTIONS);
}

static void print_warm_help(void) {
    printf(
        "usage: reams warm [OPERATION [SHAPE...]] [options]\n\n"
        "Fills the kernel cache: for one call, whose inputs have shapes such as 1000x3x3; or for stacks of\n"
        "square matrices, in one operation or in every factorisation, solve and matmul.\n\noptions:\n"
        "  --dtypes LIST      by default float32,float64\n"
        "  --orders LIST      of the square matrices; by default 2,3,4,8,16,32\n%s"
        "  and those of the operation\n",
        DEVICE_OPTIONS);
}

static void print_parameters(const reams_operation *op) {
    printf("\n\noptions:\n");
    for (const reams_parameter *p = op->parameters; p < op->parameters + op->parameter_count; p++) {
        printf("  %-18s %s%s", option_for(p).text, p->required ? "(required) " : "", p->summary);
        for (int i = 0; p->kind == REAMS_CHOICE && p->choices[i]; i++)
            printf("%s %s%s", i ? "," : ":", p->choices[i],
                   !p->required && i == p->default_number ? " (the default)" : "");
        if (p->kind == REAMS_NUMBER && !isnan(p->default_number) && !strstr(p->summary, "default"))
            printf("; by default %g", p->default_number);
        printf("\n");
    }
}

static void print_optimize_help(void) {
    printf("usage: reams optimize FILE [-o DIR] [options]\n\nComputes %s.", optimize_file.summary);
    print_parameters(&optimize_file);
    printf("  -o, --output DIR   write the result to DIR/<FILE's name>; without it, only print the costs\n%s",
           DEVICE_OPTIONS);
}

static void print_operation_help(const reams_operation *op) {
    printf("usage: reams %s", op->name);
    for (int k = 0; k < op->input_count; k++)
        printf(op == &sparse_lstsq ? " %s.mtx" : " %s.npy", op->inputs[k]);
    printf("%s [-o DIR] [options]\n\nComputes %s.\nResults:", op->variadic ? "..." : "", op->summary);
    for (int k = 0; k < op->output_count; k++) printf(" %s.npy", op->outputs[k]);
    print_parameters(op);
    printf("%s%s%s", FILE_OPTIONS, op == &sparse_lstsq ? "" : CHUNK_OPTION, DEVICE_OPTIONS);
    if (op != &sparse_lstsq && !strcmp(op->name, sparse_lstsq.name))
        printf("\nFor a sparse matrix, see reams lstsq A.mtx --help\n");
}

void print_help(const command *c) {
    if (c->verb == WARM)
        print_warm_help();
    else if (c->operation == &optimize_file)
        print_optimize_help();
    else
        c->operation ? print_operation_help(c->operation) : print_general_help();
}
