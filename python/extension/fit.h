#pragma once
#include "extension.h"

extern PyMethodDef fit_functions[];
