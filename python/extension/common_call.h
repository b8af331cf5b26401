#pragma once
#include "extension.h"

extern PyMethodDef common_call_functions[];
