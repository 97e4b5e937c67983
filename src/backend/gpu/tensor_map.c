// The descriptors that the tensor memory accelerator reads.
#include <string.h>

#include "backend/gpu/gpu.h"

// The type matters to the fill and to copies that reduce. Any other element moves as an integer of its size.
static CUtensorMapDataType data_type(DType dtype) {
  switch (dtype.lanes == 1 ? dtype.scalar : SCALAR_COUNT) {
    case I32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case I64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case F32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case F64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default: break;
  }
  static const CUtensorMapDataType BY_SIZE[] = {[1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                                [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                                [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                                [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64};
  return BY_SIZE[dtype_size(dtype)];
}

Status gpu_tensor_map_encode(Context *context, const TensorMapFormat *format, char bytes[TENSOR_MAP_BYTES]) {
  static const CUtensorMapSwizzle SWIZZLES[] = {
      [1] = CU_TENSOR_MAP_SWIZZLE_32B, [2] = CU_TENSOR_MAP_SWIZZLE_64B, [4] = CU_TENSOR_MAP_SWIZZLE_128B};
  const Layout *layout = &format->layout;
  cuuint64_t extents[TENSOR_MAP_AXES], strides[TENSOR_MAP_AXES] = {0};
  cuuint32_t box[TENSOR_MAP_AXES], steps[TENSOR_MAP_AXES];
  for (int i = 0; i < layout->shape.ndim; i++) {
    int axis = layout->shape.ndim - 1 - i;
    extents[i] = (cuuint64_t)layout->shape.extents[axis];
    strides[i] = (cuuint64_t)layout->strides[axis];
    box[i] = (cuuint32_t)format->box[axis];
    steps[i] = 1;
  }
  CUtensorMap map = {0};
  TRY(GPU_CALL(
      context, "making a tensor map",
      cu.TensorMapEncodeTiled(&map, data_type(layout->dtype), (cuuint32_t)layout->shape.ndim, layout->data,
                              extents, strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                              SWIZZLES[format->swizzle_bytes / 32], CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                              format->fills_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                                     : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)));
  memcpy(bytes, &map, TENSOR_MAP_BYTES);
  return OK;
}
