// Matrix products, and the factors of many small matrices at once, by cuBLAS.
#include "backend/gpu/libraries/common.h"
#include "backend/matrices.h"

enum { ALLOC_FAILED = 3, DISALLOW_REDUCED_PRECISION_REDUCTION = 16, DEFAULT_ALGORITHM = -1 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32I = 72, COMPUTE_32F_FAST_TF32 = 77 };
enum { OUT, LEFT, RIGHT, ALLOWS_TF32 };

// Below this many multiplications a product takes a small workspace, which the pool gives with no driver
// call.
#define SMALL_PRODUCT ((int64_t)1 << 24)

static struct {
  int (*Create_v2)(void **);
  int (*Destroy_v2)(void *);
  int (*SetMathMode)(void *, int);
  int (*SetStream_v2)(void *, NativeStream *);
  int (*SetWorkspace_v2)(void *, void *, size_t);
  int (*GemmEx)(void *, int, int, int m, int n, int k, const void *alpha, const void *a, int, int,
                const void *b, int, int, const void *beta, void *c, int, int, int compute, int algorithm);
  int (*GemmStridedBatchedEx)(void *, int, int, int m, int n, int k, const void *alpha, const void *a, int,
                              int, int64_t, const void *b, int, int, int64_t, const void *beta, void *c, int,
                              int, int64_t, int count, int compute, int algorithm);
  int (*getrfBatched[PRECISIONS])(void *, int n, void *a, int, void *pivots, void *infos, int count);
  int (*getrsBatched[PRECISIONS])(void *, int, int n, int columns, void *a, int, void *pivots, void *b, int,
                                  int *info, int count);
  int (*geqrfBatched[PRECISIONS])(void *, int m, int n, void *a, int, void *tau, int *info, int count);
} cublas;

static Status check(const RoutineCall *call, int result) {
  return library_status(&cublas_library, call, result, ALLOC_FAILED);
}

static Status create_handle(GpuContext *gpu, const RoutineCall *call) {
  int major = 0;
  void *handle;
  cu.DeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu->id);
  gpu->cublas_workspace_bytes = (major >= 9 ? 32 : 4) * MIB; // as NVIDIA advises
  TRY(check(call, cublas.Create_v2(&handle)));
  gpu->cublas = handle;
  return check(call, cublas.SetMathMode(handle, DISALLOW_REDUCED_PRECISION_REDUCTION));
}

static Status ensure_handle(Context *context, const RoutineCall *call) {
  GpuContext *gpu = (GpuContext *)context;
  return gpu->cublas ? OK : GPU_DO(context, create_handle(gpu, call));
}

void cublas_close(GpuContext *gpu) {
  if (gpu->cublas) GPU_CLEAN_UP(&gpu->base, cublas.Destroy_v2(gpu->cublas));
}

static Status prepare_matmul(Context *context, RoutineCall *call) {
  TRY(ensure_handle(context, call));
  bool is_small =
      shape_count(&buffer_at(call, OUT)->shape) < SMALL_PRODUCT / stack_rows(buffer_at(call, LEFT));
  call->workspace_bytes = is_small ? MIB : ((GpuContext *)context)->cublas_workspace_bytes;
  return OK;
}

typedef struct {
  void *handle;
  const RoutineCall *call;
} Product;

static Status run_gemm(void *with, const Gemm *gemm) {
  const Product *product = with;
  const GemmMatrix *a = &gemm->a, *b = &gemm->b, *c = &gemm->c;
  int part = SCALARS[c->scalar].part, type = data_type_of(a->scalar), result = data_type_of(c->scalar);
  const void *one = gemm_factor(gemm, 1), *zero = gemm_factor(gemm, 0);
  int compute = part == F64 ? COMPUTE_64F : COMPUTE_32F;
  if (part == I32) compute = COMPUTE_32I;
  if (SCALARS[a->scalar].part == F32 && product->call->arguments[ALLOWS_TF32].integer)
    compute = COMPUTE_32F_FAST_TF32;
  if (gemm->count == 1)
    return check(product->call,
                 cublas.GemmEx(product->handle, a->is_transposed, b->is_transposed, gemm->m, gemm->n, gemm->k,
                               one, a->data, type, a->leading, b->data, type, b->leading, zero, c->data,
                               result, c->leading, compute, DEFAULT_ALGORITHM));
  return check(product->call,
               cublas.GemmStridedBatchedEx(product->handle, a->is_transposed, b->is_transposed, gemm->m,
                                           gemm->n, gemm->k, one, a->data, type, a->leading, a->step, b->data,
                                           type, b->leading, b->step, zero, c->data, result, c->leading,
                                           c->step, gemm->count, compute, DEFAULT_ALGORITHM));
}

static Status matmul(Context *context, NativeStream *stream, const RoutineCall *call) {
  Product product = {((GpuContext *)context)->cublas, call};
  TRY(check(call, cublas.SetStream_v2(product.handle, stream))); // this forgets the workspace
  TRY(check(call, cublas.SetWorkspace_v2(product.handle, call->workspace, (size_t)call->workspace_bytes)));
  return for_each_gemm(call, run_gemm, &product);
}

// The factors' arguments are those of numerics/solver.lua. The workspace lists the matrices of the first
// buffer, and those of the third.

static Status prepare_each(Context *context, RoutineCall *call) {
  call->workspace_bytes = 2 * address_list_bytes(buffer_at(call, 0));
  return ensure_handle(context, call);
}

typedef struct {
  void *handle, *first, *third;
  int precision, m, n, count;
} Batch;

static Status begin_batch(Context *context, NativeStream *stream, const RoutineCall *call, Batch *batch) {
  const Layout *a = buffer_at(call, 0);
  *batch = (Batch){((GpuContext *)context)->cublas,
                   call->workspace,
                   call->workspace + address_list_bytes(a),
                   precision_of(a),
                   stack_rows(a),
                   stack_columns(a),
                   stack_count(a)};
  TRY(list_addresses(context, stream, batch->first, a));
  TRY(list_addresses(context, stream, batch->third, buffer_at(call, 2)));
  return check(call, cublas.SetStream_v2(batch->handle, stream));
}

static Status lu_each(Context *context, NativeStream *stream, const RoutineCall *call) {
  Batch b;
  TRY(begin_batch(context, stream, call, &b));
  return check(call, cublas.getrfBatched[b.precision](b.handle, b.n, b.first, b.n, buffer_at(call, 2)->data,
                                                      buffer_at(call, 1)->data, b.count));
}

static Status lu_solve_each(Context *context, NativeStream *stream, const RoutineCall *call) {
  Batch b;
  TRY(begin_batch(context, stream, call, &b));
  return check(call,
               cublas.getrsBatched[b.precision](b.handle, 0, b.m, b.n, b.third, b.m, buffer_at(call, 3)->data,
                                                b.first, b.m, &(int){0}, b.count));
}

static Status qr_each(Context *context, NativeStream *stream, const RoutineCall *call) {
  Batch b;
  TRY(begin_batch(context, stream, call, &b));
  return check(
      call, cublas.geqrfBatched[b.precision](b.handle, b.m, b.n, b.first, b.m, b.third, &(int){0}, b.count));
}

// clang-format off
#define ONE(name) {"cublas" #name, &cublas.name, false}
#define ALL(name) SYMBOLS_BY_PRECISION(cublas.name, "cublasS" #name, "cublasD" #name, "cublasC" #name, "cublasZ" #name)
static const LibrarySymbol SYMBOLS[] = {
    ONE(Create_v2), ONE(Destroy_v2), ONE(SetMathMode), ONE(SetStream_v2), ONE(SetWorkspace_v2), ONE(GemmEx),
    ONE(GemmStridedBatchedEx), ALL(getrfBatched), ALL(getrsBatched), ALL(geqrfBatched), {0}};
// clang-format on

static const Routine ROUTINES[] = {
    {.name = "matmul", .run = matmul, .prepare = prepare_matmul, .only_queues = true},
    {.name = "lu_each", .run = lu_each, .prepare = prepare_each, .only_queues = true},
    {.name = "lu_solve_each", .run = lu_solve_each, .prepare = prepare_each, .only_queues = true},
    {.name = "qr_each", .run = qr_each, .prepare = prepare_each, .only_queues = true},
    {0},
};
Library cublas_library = {.name = "cuBLAS", .symbols = SYMBOLS, .routines = ROUTINES};
