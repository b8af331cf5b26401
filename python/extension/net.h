#pragma once
#include "extension.h"

extern PyMethodDef net_functions[];
