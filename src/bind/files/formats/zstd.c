// .zst files, through libzstd.
#include <zstd.h>

#include "bind/files/formats/codecs.h"

static void *start(void) { return ZSTD_createDCtx(); }

static const char *expand(void *decoder, ByteRange *in, ByteRange *out, bool *is_whole) {
  if (*is_whole && in->at == in->end) return NULL;
  ZSTD_inBuffer source = {in->at, (size_t)(in->end - in->at), 0};
  ZSTD_outBuffer target = {out->at, (size_t)(out->end - out->at), 0};
  size_t status = ZSTD_decompressStream(decoder, &target, &source);
  in->at += source.pos, out->at += target.pos;
  *is_whole = status == 0;
  return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static void stop(void *decoder) { ZSTD_freeDCtx(decoder); }

static size_t compress_block(char *out, size_t room, const char *in, size_t size) {
  ZSTD_CCtx *encoder = ZSTD_createCCtx();
  if (!encoder) return 0;
  ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, 1);
  size_t written = ZSTD_compress2(encoder, out, room, in, size);
  ZSTD_freeCCtx(encoder);
  return ZSTD_isError(written) ? 0 : written;
}

COMPRESSION_MODULE(libzstd, start, expand, stop, compress_block)
