/* Pose graphs in the format of g2o (Kuemmerle, Grisetti, Strasdat, Konolige and Burgard, 2011). */
#pragma once
#include "io/problems/parts.h"

/* From the file's first record on. */
reams_status read_g2o(problem_reader *r);
