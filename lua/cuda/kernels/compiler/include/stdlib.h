// <stdlib.h> for run-time kernels: malloc, free and abs are built in.
#pragma once

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
