#pragma once
#include "extension.h"

extern PyMethodDef program_functions[];
