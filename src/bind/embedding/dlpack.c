// Buffers as DLPack tensors, and back.
#include "bind/embedding/dlpack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "bind/memory/buffer.h"
#include "core/foreign.h"

enum { NO_STREAM = -1, LEGACY_STREAM = 1, PER_THREAD_STREAM = 2, LOWEST_ADDRESS = 4096 };

typedef struct {
  Loan loan;
  DlManagedTensor managed;
  int64_t shape[MAX_AXES + 1], strides[MAX_AXES + 1];
} Exported;

static uint8_t code_of(int scalar) {
  static const uint8_t codes[] = {[KIND_BOOL] = DL_BOOL,
                                  [KIND_SIGNED] = DL_INT,
                                  [KIND_UNSIGNED] = DL_UINT,
                                  [KIND_FLOAT] = DL_FLOAT,
                                  [KIND_COMPLEX] = DL_COMPLEX};
  if (scalar == E4M3) return DL_FLOAT8_E4M3FN;
  if (scalar == E5M2) return DL_FLOAT8_E5M2;
  return scalar == BF16 ? DL_BFLOAT : codes[SCALARS[scalar].kind];
}

static bool may_be_address(int64_t value) { return value >= LOWEST_ADDRESS && value % 8 == 0; }

// NULL if there is to be no order.
static NativeStream *foreign_stream_option(lua_State *L, int index) {
  static const char *const names[] = {"stream", NULL};
  if (!push_option(L, check_options(L, index, names), "stream")) return (NativeStream *)LEGACY_STREAM;
  int64_t handle = check_address(L, -1, "the handle of the other side's stream");
  if (handle == NO_STREAM) return NULL;
  if (handle < 0 || (handle > PER_THREAD_STREAM && !may_be_address(handle)))
    raise_expected(L, -1, "the stream",
                   "a CUstream, 1 for the legacy stream, 2 for the thread's or -1 for none");
  return (NativeStream *)(uintptr_t)max64(handle, LEGACY_STREAM);
}

static void delete_exported(DlManagedTensor *managed) { loan_end(managed->manager); }

static int32_t device_type_of(const Storage *storage) {
  if (device_is_cpu(storage->resource.device) || storage->memory == MEMORY_PAGEABLE) return DL_CPU;
  return storage->memory == MEMORY_PINNED ? DL_CUDA_HOST : DL_CUDA;
}

static void describe_exported(Exported *exported, const View *view) {
  const Layout *layout = &view->layout;
  int size = scalar_size(layout->dtype.scalar), ndim = layout->shape.ndim;
  for (int axis = 0; axis < ndim; axis++) {
    exported->shape[axis] = layout->shape.extents[axis];
    exported->strides[axis] = layout->strides[axis] / size;
  }
  exported->shape[ndim] = layout->dtype.lanes;
  exported->strides[ndim] = 1;
  int32_t device_type = device_type_of(view->storage);
  exported->managed.tensor = (DlTensor){
      .data = shape_count(&layout->shape) ? layout->data : NULL,
      .device_type = device_type,
      .device_id = device_type == DL_CUDA ? view->storage->resource.device->id : 0,
      .ndim = ndim + (layout->dtype.lanes > 1),
      .code = code_of(layout->dtype.scalar),
      .bits = (uint8_t)(8 * size),
      .lanes = 1,
      .shape = exported->shape,
      .strides = exported->strides,
  };
}

static int to_dlpack(lua_State *L) {
  const Buffer *buffer = self_buffer(L);
  NativeStream *foreign = foreign_stream_option(L, 2);
  check_not_recording(L, "share memory through DLPack");
  Use use = buffer->readonly ? USE_READ : USE_WRITE;
  View view = view_for(L, buffer, use);
  Access access = view_access(&view, use);
  if (access.resource->type->is_borrowed)
    raise_error(L, "memory that is mapped from OpenGL cannot outlast its mapping; share a :clone()");
  check(L, layout_check_strides(&view.layout));
  loans_collect(access.resource->device);
  if (device_type_of(view.storage) != DL_CUDA)
    check(L, order_wait(access.resource, access.span, use));
  else if (foreign)
    check(L, foreign_stream_follow(foreign, &access));

  Exported *exported = malloc(sizeof *exported);
  if (!exported) check(L, no_host_memory());
  exported->managed = (DlManagedTensor){.major = DL_MAJOR_VERSION,
                                        .manager = &exported->loan,
                                        .deleter = delete_exported,
                                        .flags = buffer->readonly ? DL_READ_ONLY : 0};
  describe_exported(exported, &view);
  loan_begin(&exported->loan, &view, use);
  lua_pushlightuserdata(L, &exported->managed);
  return 1;
}

static Status read_scalar(const DlTensor *tensor, DType *dtype) {
  for (int scalar = 0; scalar < SCALAR_COUNT; scalar++) {
    *dtype = dtype_of(scalar, 1);
    if (tensor->code == code_of(scalar) && tensor->bits == 8 * scalar_size(scalar) && tensor->lanes)
      return OK;
  }
  return invalid("no dtype matches the tensor's, which has DLPack's code %d, %d bits and %d lanes",
                 tensor->code, tensor->bits, tensor->lanes);
}

// Lanes become a last axis, and a tensor with no axes gets one.
static Status read_shape(const DlTensor *tensor, Shape *shape) {
  bool adds_axis = tensor->lanes > 1 || tensor->ndim == 0;
  if (tensor->ndim < 0 || tensor->ndim > MAX_AXES - adds_axis)
    return invalid("the tensor has %" PRId64 " axes, and the limit is %d", (int64_t)tensor->ndim + adds_axis,
                   MAX_AXES);
  if (tensor->ndim && !tensor->shape) return invalid("the tensor has no shape");
  *shape = (Shape){.ndim = tensor->ndim};
  for (int axis = 0; axis < tensor->ndim; axis++) {
    shape->extents[axis] = tensor->shape[axis];
    if (shape->extents[axis] < 0) return invalid("axis %d of the tensor has a negative extent", axis + 1);
  }
  if (adds_axis) shape->extents[shape->ndim++] = tensor->lanes;
  return OK;
}

static Status read_layout(const DlTensor *tensor, Layout *layout) {
  DType dtype;
  Shape shape;
  TRY(read_scalar(tensor, &dtype));
  TRY(read_shape(tensor, &shape));
  TRY(shape_check_size(&shape, dtype));
  if (!tensor->data && shape_count(&shape)) return invalid("the tensor's data is a null pointer");
  *layout = layout_packed((char *)((uintptr_t)tensor->data + tensor->byte_offset), &shape, dtype);
  int64_t element_bytes = (int64_t)dtype_size(dtype) * tensor->lanes;
  for (int axis = 0; tensor->strides && axis < tensor->ndim; axis++)
    if (__builtin_mul_overflow(tensor->strides[axis], element_bytes, &layout->strides[axis]))
      layout->strides[axis] = INT64_MAX;
  return layout_check_strides(layout);
}

static Device *device_for(lua_State *L, const DlTensor *tensor) {
  Device *device = current_device(L);
  Runtime *runtime = &state_of(L)->runtime;
  if (tensor->device_type == DL_CUDA) {
    check(L, runtime_device(runtime, DEVICE_GPU, tensor->device_id, &device));
  } else if (tensor->device_type == DL_CPU) {
    if (!device_is_cpu(device)) check(L, runtime_device(runtime, DEVICE_CPU, 0, &device));
  } else if (tensor->device_type != DL_CUDA_HOST) {
    raise_error(
        L, "the tensor is on DLPack's device type %d; only the CPU (1), CUDA (2) and pinned memory (3) serve",
        tensor->device_type);
  }
  check(L, device_use(device));
  return device;
}

static void delete_imported(void *owner) {
  DlManagedTensor *managed = owner;
  if (managed->deleter) managed->deleter(managed);
}

static int from_dlpack(lua_State *L) {
  int64_t address = check_address(L, 1, "the pointer to a DLManagedTensorVersioned");
  if (!may_be_address(address))
    raise_expected(L, 1, "the pointer", "the address of a DLManagedTensorVersioned");
  DlManagedTensor *managed = (DlManagedTensor *)(uintptr_t)address;
  NativeStream *stream = foreign_stream_option(L, 2);
  check_not_recording(L, "share memory through DLPack");
  if (managed->major != DL_MAJOR_VERSION)
    raise_error(L,
                "this is not a DLManagedTensorVersioned of DLPack 1: its version reads %u; in Python, "
                "ask for __dlpack__(max_version=(1, 0))",
                managed->major);
  const DlTensor *tensor = &managed->tensor;
  ForeignMemory foreign = {.memory = tensor->device_type == DL_CUDA_HOST ? MEMORY_PINNED : MEMORY_DEVICE,
                           .release = delete_imported,
                           .owner = managed};
  check(L, read_layout(tensor, &foreign.layout));
  Device *device = device_for(L, tensor);
  if (!device_is_cpu(device)) foreign.stream = stream;

  relieve_pressure(L);
  Buffer *buffer = push_owner(L, TYPE_BUFFER, sizeof *buffer, 0);
  buffer->layout = foreign.layout;
  buffer->readonly = (managed->flags & DL_READ_ONLY) || layout_repeats(&foreign.layout);
  Storage *storage = NULL;
  check(L, storage_adopt(stream_for(L, device, NULL), &foreign, &storage));
  handle_adopt(buffer->object.handle, &storage->resource);
  return 1;
}

const luaL_Reg DLPACK_METHODS[] = {{"dlpack", to_dlpack}, {NULL, NULL}};

void open_dlpack(lua_State *L) {
  define_functions(L, (const luaL_Reg[]){{"from_dlpack", from_dlpack}, {NULL, NULL}});
}
