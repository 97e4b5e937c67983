// <stdio.h> for run-time kernels: printf is built in.
#pragma once
