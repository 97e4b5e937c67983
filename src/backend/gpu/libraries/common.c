#include "backend/gpu/libraries/common.h"

#include <library_types.h>

int data_type_of(int scalar) {
  switch (scalar) {
    case I8: return CUDA_R_8I;
    case I32: return CUDA_R_32I;
    case F16: return CUDA_R_16F;
    case BF16: return CUDA_R_16BF;
    case F32: return CUDA_R_32F;
    case F64: return CUDA_R_64F;
    case C64: return CUDA_C_32F;
    default: return CUDA_C_64F;
  }
}

Status library_status(const Library *library, const RoutineCall *call, int result, int out_of_memory) {
  if (result == 0) return OK;
  if (result == out_of_memory)
    return fail(ERR_NO_MEMORY, "out of memory inside %s, for %s [CUDA_ERROR_OUT_OF_MEMORY]", library->name,
                call->routine->name);
  return fail(ERR_DEVICE, "%s of %s %s failed inside %s, with its status %d", call->routine->name,
              dtype_name(buffer_at(call, 0)->dtype), shape_text(&buffer_at(call, 0)->shape).text,
              library->name, result);
}

Status list_addresses(Context *context, NativeStream *stream, void *list, const Layout *stack) {
  Command command = {.kind = COMMAND_SEQUENCE,
                     .sequence = {.dst = list,
                                  .count = stack->shape.extents[0],
                                  .type = I64,
                                  .first = (int64_t)(uintptr_t)stack->data,
                                  .step = stack->strides[0]}};
  return gpu_run(context, stream, &command);
}
