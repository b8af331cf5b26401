#pragma once
#include "extension.h"

extern PyMethodDef sparse_functions[];
