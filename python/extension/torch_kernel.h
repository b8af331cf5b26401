#pragma once
#include "extension.h"

extern PyMethodDef torch_kernel_functions[];
