#pragma once
#include "extension.h"

extern PyMethodDef xla_functions[];
