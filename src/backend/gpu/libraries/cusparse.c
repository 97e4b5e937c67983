// Products of a matrix in CSR form with a packed vector or matrix, by cuSPARSE.
#include "backend/gpu/libraries/common.h"

enum { OUT, STARTS, COLUMNS, VALUES, DENSE };
enum {
  SPMV_CSR_ALG2 = 3,
  SPMM_CSR_ALG3 = 12
}; // These give the same bits in every run, and the defaults do not.
enum { ALLOC_FAILED = 2, AS_IT_IS = 0, FROM_ZERO = 0, BY_ROWS = 2, INDEX_32I = 2, INDEX_64I = 3 };

// A product of a vector or of a matrix has functions of its own, with the same arguments at their ends.
#define PRODUCT_ARGUMENTS \
  const void *alpha, void *a, void *b, const void *beta, void *c, int type, int algorithm, void *workspace

static struct {
  int (*Create)(void **handle);
  int (*Destroy)(void *handle);
  int (*SetStream)(void *handle, NativeStream *);
  int (*CreateCsr)(void **made, int64_t rows, int64_t columns, int64_t count, void *starts, void *indices,
                   void *values, int starts_type, int indices_type, int origin, int type);
  int (*CreateDnVec)(void **made, int64_t length, void *values, int type);
  int (*CreateDnMat)(void **made, int64_t rows, int64_t columns, int64_t pitch, void *values, int type,
                     int order);
  int (*DestroySpMat)(void *);
  int (*DestroyDnVec)(void *);
  int (*DestroyDnMat)(void *);
  int (*SpMV_bufferSize)(void *handle, int, PRODUCT_ARGUMENTS);
  int (*SpMV)(void *handle, int, PRODUCT_ARGUMENTS);
  int (*SpMM_bufferSize)(void *handle, int, int, PRODUCT_ARGUMENTS);
  int (*SpMM)(void *handle, int, int, PRODUCT_ARGUMENTS);
} cusparse;

static Status check(const RoutineCall *call, int result) {
  return library_status(&cusparse_library, call, result, ALLOC_FAILED);
}

static int describe_dense(void **made, const Layout *dense) {
  int64_t rows = dense->shape.extents[0], columns = dense->shape.extents[1];
  int type = data_type_of(dense->dtype.scalar);
  if (columns == 1) return cusparse.CreateDnVec(made, rows, dense->data, type);
  return cusparse.CreateDnMat(made, rows, columns, columns, dense->data, type, BY_ROWS);
}

// With `bytes`, it only asks how large a workspace the product needs.
static Status multiply(void *handle, const RoutineCall *call, size_t *bytes) {
  // cuSPARSE reads these as complex numbers too, with instructions that need their alignment.
  static _Alignas(16) const float FLOAT_ONE[2] = {1};
  static _Alignas(16) const double DOUBLE_ONE[2] = {1}, ZERO[2] = {0};
  const Layout *out = buffer_at(call, OUT), *values = buffer_at(call, VALUES),
               *dense = buffer_at(call, DENSE);
  bool is_double = SCALARS[out->dtype.scalar].part == F64, is_vector = out->shape.extents[1] == 1;
  const void *one = is_double ? (const void *)DOUBLE_ONE : FLOAT_ONE;
  int index_type = buffer_at(call, STARTS)->dtype.scalar == I32 ? INDEX_32I : INDEX_64I;
  int type = data_type_of(out->dtype.scalar), algorithm = is_vector ? SPMV_CSR_ALG2 : SPMM_CSR_ALG3;
  void *a = NULL, *b = NULL, *c = NULL, *last = bytes ? (void *)bytes : call->workspace;

  int result =
      cusparse.CreateCsr(&a, out->shape.extents[0], dense->shape.extents[0], values->shape.extents[0],
                         buffer_at(call, STARTS)->data, buffer_at(call, COLUMNS)->data, values->data,
                         index_type, index_type, FROM_ZERO, type);
  if (!result) result = describe_dense(&b, dense);
  if (!result) result = describe_dense(&c, out);
  if (!result && is_vector)
    result = (bytes ? cusparse.SpMV_bufferSize : cusparse.SpMV)(handle, AS_IT_IS, one, a, b, ZERO, c, type,
                                                                algorithm, last);
  else if (!result)
    result = (bytes ? cusparse.SpMM_bufferSize : cusparse.SpMM)(handle, AS_IT_IS, AS_IT_IS, one, a, b, ZERO,
                                                                c, type, algorithm, last);
  int (*destroy_dense)(void *) = is_vector ? cusparse.DestroyDnVec : cusparse.DestroyDnMat;
  if (a) cusparse.DestroySpMat(a);
  if (b) destroy_dense(b);
  if (c) destroy_dense(c);
  return check(call, result);
}

static Status measure(GpuContext *gpu, RoutineCall *call) {
  if (!gpu->cusparse) {
    void *handle;
    TRY(check(call, cusparse.Create(&handle)));
    gpu->cusparse = handle;
  }
  size_t bytes = 0;
  TRY(multiply(gpu->cusparse, call, &bytes));
  call->workspace_bytes = (int64_t)bytes;
  return OK;
}

static Status prepare(Context *context, RoutineCall *call) {
  return GPU_DO(context, measure((GpuContext *)context, call));
}

static Status run(Context *context, NativeStream *stream, const RoutineCall *call) {
  void *handle = ((GpuContext *)context)->cusparse;
  TRY(check(call, cusparse.SetStream(handle, stream)));
  return multiply(handle, call, NULL);
}

void cusparse_close(GpuContext *gpu) {
  if (gpu->cusparse) GPU_CLEAN_UP(&gpu->base, cusparse.Destroy(gpu->cusparse));
}

// clang-format off
#define ONE(name) {"cusparse" #name, &cusparse.name, false}
static const LibrarySymbol SYMBOLS[] = {
    ONE(Create), ONE(Destroy), ONE(SetStream), ONE(CreateCsr), ONE(CreateDnVec), ONE(CreateDnMat),
    ONE(DestroySpMat), ONE(DestroyDnVec), ONE(DestroyDnMat), ONE(SpMV_bufferSize), ONE(SpMV),
    ONE(SpMM_bufferSize), ONE(SpMM), {0}};
// clang-format on
static const Routine ROUTINES[] = {
    {.name = "sparse_product", .run = run, .prepare = prepare, .only_queues = true}, {0}};
Library cusparse_library = {.name = "cuSPARSE", .symbols = SYMBOLS, .routines = ROUTINES};
