// Fourier transforms by cuFFT, between packed buffers of shape {batch, 1 to 3 lengths}. They are unscaled,
// and one to real numbers overwrites its input.
#include "backend/gpu/libraries/common.h"

enum { OUT, IN, IS_INVERSE };
enum { ALLOC_FAILED = 2, INTERNAL_ERROR = 5, INVALID_SIZE = 8, FORWARD = -1, INVERSE = 1 };

static struct {
  int (*Create)(int *plan);
  int (*Destroy)(int plan);
  int (*SetAutoAllocation)(int plan, int allocates);
  int (*SetStream)(int plan, NativeStream *);
  int (*SetWorkArea)(int plan, void *);
  int (*XtMakePlanMany)(int plan, int rank, int64_t *lengths, int64_t *, int64_t, int64_t, int in_type,
                        int64_t *, int64_t, int64_t, int out_type, int64_t batch, size_t *workspace_bytes,
                        int type);
  int (*XtExec)(int plan, void *in, void *out, int direction);
} cufft;

static Status check(const RoutineCall *call, int result) {
  return library_status(&cufft_library, call, result, ALLOC_FAILED);
}

// While it plans, cuFFT reports most lacks of memory as one of these, so they too are worth another attempt.
static Status check_planning(const RoutineCall *call, int result) {
  if (result != INTERNAL_ERROR && result != INVALID_SIZE) return check(call, result);
  return fail(
      ERR_NO_MEMORY,
      "cuFFT could not plan a transform of %s, and its status %d mostly means that it is out of memory",
      shape_text(&buffer_at(call, IN)->shape).text, result);
}

static int plan_of(const void *setup) { return (int)(intptr_t)setup; }

static Status make_plan(Context *context, RoutineCall *call) {
  const Layout *out = buffer_at(call, OUT), *in = buffer_at(call, IN);
  bool to_real = !scalar_is_complex(out->dtype.scalar);
  Shape signal = to_real ? out->shape : in->shape;
  int in_type = data_type_of(in->dtype.scalar), out_type = data_type_of(out->dtype.scalar), plan;
  size_t bytes = 0;
  TRY(check_planning(call, cufft.Create(&plan)));
  int result = cufft.SetAutoAllocation(plan, false);
  if (!result)
    result = cufft.XtMakePlanMany(plan, signal.ndim - 1, signal.extents + 1, NULL, 1, 0, in_type, NULL, 1, 0,
                                  out_type, signal.extents[0], &bytes, to_real ? in_type : out_type);
  Status status = check_planning(call, result);
  // cuFFT uploads a plan's tables on the legacy stream, which ours do not wait for. On a busy GPU the first
  // transform would overtake them.
  if (status == OK)
    status = gpu_check(context, cu.StreamSynchronize(CU_STREAM_LEGACY), "planning a transform");
  if (status != OK) cufft.Destroy(plan);
  call->setup = (void *)(intptr_t)plan;
  call->workspace_bytes = (int64_t)bytes;
  return status;
}

static Status prepare(Context *context, RoutineCall *call) {
  return GPU_DO(context, make_plan(context, call));
}
static void drop_plan(Context *context, void *setup) { GPU_CLEAN_UP(context, cufft.Destroy(plan_of(setup))); }

static Status run(Context *context, NativeStream *stream, const RoutineCall *call) {
  (void)context;
  int plan = plan_of(call->setup);
  TRY(check(call, cufft.SetStream(plan, stream)));
  if (call->workspace) TRY(check(call, cufft.SetWorkArea(plan, call->workspace)));
  return check(call, cufft.XtExec(plan, buffer_at(call, IN)->data, buffer_at(call, OUT)->data,
                                  call->arguments[IS_INVERSE].integer ? INVERSE : FORWARD));
}

// clang-format off
#define ONE(name) {"cufft" #name, &cufft.name, false}
static const LibrarySymbol SYMBOLS[] = {
    ONE(Create), ONE(Destroy), ONE(SetAutoAllocation), ONE(SetStream), ONE(SetWorkArea), ONE(XtMakePlanMany),
    ONE(XtExec), {0}};
// clang-format on
static const Routine ROUTINES[] = {
    {.name = "fft", .run = run, .prepare = prepare, .drop_setup = drop_plan, .only_queues = true}, {0}};
Library cufft_library = {.name = "cuFFT", .symbols = SYMBOLS, .routines = ROUTINES};
