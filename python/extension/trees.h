#pragma once
#include "extension.h"

extern PyMethodDef tree_functions[];
