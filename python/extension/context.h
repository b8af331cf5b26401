#pragma once
#include "extension.h"

extern PyType_Spec context_spec;
