// What the calls of NVIDIA's libraries share.
#pragma once

#include "backend/gpu/gpu.h"

// Its cudaDataType.
int data_type_of(int scalar);

// `out_of_memory` is the library's code for that, and 0 is success.
Status library_status(const Library *library, const RoutineCall *call, int result, int out_of_memory);

// Batched functions take the address of each matrix. This queues a list of them for a stack.
static inline int64_t address_list_bytes(const Layout *stack) { return stack->shape.extents[0] * 8; }
Status list_addresses(Context *context, NativeStream *stream, void *list, const Layout *stack);
