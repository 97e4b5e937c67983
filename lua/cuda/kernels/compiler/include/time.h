// <time.h> for run-time kernels: clock is built in.
#pragma once
