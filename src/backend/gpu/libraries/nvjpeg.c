// Decodes a batch of baseline JPEGs on the GPU's JPEG engines. The arguments are pairs: a file's bytes in
// pinned memory, and a picture of u8x3 with dense rows.
#include "backend/gpu/libraries/common.h"

enum { ALLOCATOR_FAILURE = 5, BACKEND_HARDWARE = 3, OUTPUT_RGBI = 5, UPSAMPLES_SMOOTHLY = 1 << 5 };

typedef struct {
  char *channel[4];
  size_t pitch[4];
} Image;

static struct {
  int (*CreateEx)(int backend, void *device_allocator, void *pinned_allocator, unsigned flags, void **handle);
  int (*Destroy)(void *handle);
  int (*JpegStateCreate)(void *handle, void **state);
  int (*JpegStateDestroy)(void *state);
  int (*DecodeBatchedInitialize)(void *handle, void *state, int count, int threads, int format);
  int (*DecodeBatched)(void *handle, void *state, char *const *files, const size_t *lengths, Image *images,
                       NativeStream *stream);
} nvjpeg;

static Status check(const RoutineCall *call, int result) {
  return library_status(&nvjpeg_library, call, result, ALLOCATOR_FAILURE);
}

static Status create_decoder(GpuContext *gpu, JpegDecoder *decoder, const RoutineCall *call) {
  void *made = NULL;
  if (!gpu->nvjpeg) {
    TRY(check(call, nvjpeg.CreateEx(BACKEND_HARDWARE, NULL, NULL, UPSAMPLES_SMOOTHLY, &made)));
    gpu->nvjpeg = made;
  }
  if (!decoder->finished)
    TRY(gpu_check(&gpu->base, cu.EventCreate(&decoder->finished, CU_EVENT_DISABLE_TIMING),
                  "making an event"));
  TRY(check(call, nvjpeg.JpegStateCreate(gpu->nvjpeg, &made)));
  decoder->state = made;
  return OK;
}

void nvjpeg_close(GpuContext *gpu) {
  for (int i = 0; i < COUNT_OF(gpu->jpeg_decoders); i++) {
    const JpegDecoder *decoder = &gpu->jpeg_decoders[i];
    if (decoder->state) GPU_CLEAN_UP(&gpu->base, nvjpeg.JpegStateDestroy(decoder->state));
    if (decoder->finished) GPU_CLEAN_UP(&gpu->base, cu.EventDestroy(decoder->finished));
  }
  if (gpu->nvjpeg) GPU_CLEAN_UP(&gpu->base, nvjpeg.Destroy(gpu->nvjpeg));
}

// A state holds one batch until that has been decoded, so two take turns. But the second takes this long to
// make, so it comes only once as much time has gone into waiting for the first.
#define SECOND_STATE_MS 120.0

static Status run(Context *context, NativeStream *stream, const RoutineCall *call) {
  GpuContext *gpu = (GpuContext *)context;
  unsigned states = gpu->jpeg_waited_ms < SECOND_STATE_MS ? 1 : COUNT_OF(gpu->jpeg_decoders);
  JpegDecoder *decoder = &gpu->jpeg_decoders[gpu->jpeg_batches++ % states];
  if (!decoder->state) TRY(create_decoder(gpu, decoder, call));
  char *files[MAX_ROUTINE_ARGUMENTS / 2];
  size_t lengths[MAX_ROUTINE_ARGUMENTS / 2];
  Image images[MAX_ROUTINE_ARGUMENTS / 2];
  int count = call->count / 2;
  for (int i = 0; i < count; i++) {
    const Layout *file = buffer_at(call, 2 * i), *picture = buffer_at(call, 2 * i + 1);
    files[i] = file->data;
    lengths[i] = (size_t)layout_bytes(file);
    images[i] = (Image){{picture->data}, {(size_t)picture->strides[0]}};
  }
  double start = clock_ms();
  TRY(gpu_check(context, cu.EventSynchronize(decoder->finished), "decoding JPEGs"));
  gpu->jpeg_waited_ms += clock_ms() - start;
  int result = 0;
  if (decoder->count != count)
    result = nvjpeg.DecodeBatchedInitialize(gpu->nvjpeg, decoder->state, count, 1, OUTPUT_RGBI);
  if (!result) result = nvjpeg.DecodeBatched(gpu->nvjpeg, decoder->state, files, lengths, images, stream);
  decoder->count = result ? 0 : count;
  TRY(gpu_check(context, cu.EventRecord(decoder->finished, (CUstream)stream), "decoding JPEGs"));
  // A batch that failed counts as no use of its memory, and part of it may be running.
  if (result) cu.EventSynchronize(decoder->finished);
  return check(call, result);
}

// clang-format off
#define ONE(name) {"nvjpeg" #name, &nvjpeg.name, false}
static const LibrarySymbol SYMBOLS[] = {
    ONE(CreateEx), ONE(Destroy), ONE(JpegStateCreate), ONE(JpegStateDestroy), ONE(DecodeBatchedInitialize),
    ONE(DecodeBatched), {0}};
// clang-format on
static const Routine ROUTINES[] = {{.name = "decode_jpegs", .run = run, .reads_pinned = true}, {0}};
Library nvjpeg_library = {.name = "nvJPEG", .symbols = SYMBOLS, .routines = ROUTINES};
