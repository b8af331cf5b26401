/* The residuals of BAL and g2o files, as programs. docs/command.md has their formulas. */
#pragma once
#include <reams/problem_files.h>

/* Its inputs have a row for each observation: the camera, the point and the pixel. Or for each edge: the two
 * poses, the measured one, and the weights. */
reams_status new_residual_program(const reams_problem_file *file, reams_program **out);
