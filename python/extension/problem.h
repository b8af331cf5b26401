#pragma once
#include "extension.h"

extern PyMethodDef problem_functions[];
