// .gz files, through zlib.
#include <stdlib.h>
#include <zlib.h>

#include "bind/files/formats/codecs.h"

enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

static void *start(void) {
  z_stream *stream = calloc(1, sizeof *stream);
  if (!stream || inflateInit2(stream, GZIP_WINDOW) == Z_OK) return stream;
  free(stream);
  return NULL;
}

static const char *expand(void *decoder, ByteRange *in, ByteRange *out, bool *is_whole) {
  z_stream *stream = decoder;
  while (*is_whole && in->at < in->end && *in->at == 0) in->at++; // Tapes and block devices pad with zeros.
  if (*is_whole && in->at == in->end) return NULL;
  stream->next_in = (Bytef *)in->at, stream->avail_in = (uInt)(in->end - in->at);
  stream->next_out = (Bytef *)out->at, stream->avail_out = (uInt)(out->end - out->at);
  int status = inflate(stream, Z_NO_FLUSH);
  in->at = (char *)stream->next_in, out->at = (char *)stream->next_out;
  *is_whole = status == Z_STREAM_END;
  if (*is_whole) status = inflateReset(stream);
  if (status == Z_OK || status == Z_BUF_ERROR) return NULL;
  return stream->msg ? stream->msg : zError(status);
}

static void stop(void *decoder) {
  inflateEnd(decoder);
  free(decoder);
}

static size_t compress_block(char *out, size_t room, const char *in, size_t size) {
  z_stream stream = {
      .next_in = (Bytef *)in, .avail_in = (uInt)size, .next_out = (Bytef *)out, .avail_out = (uInt)room};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
    return 0;
  size_t written = deflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
  deflateEnd(&stream);
  return written;
}

COMPRESSION_MODULE(libgzip, start, expand, stop, compress_block)
