#include "bind/files/formats/sndfile_streams.h"

#include <string.h>
#include <unistd.h>

#include "base/util.h"

enum { CHUNK_HEADER = 8, FIRST_CHUNK = 12, DS64_DATA_SIZE = 16 };
enum { PAGE_FLAGS = 5, PAGE_CHECKSUM = 22, PAGE_HEADER = 27 };
enum { FIRST_PAGE = 2, LAST_PAGE = 4, MOST_SEGMENTS = 255, LONGEST_PAGE = PAGE_HEADER + 256 * MOST_SEGMENTS };
enum { SCANNED_BYTES = 4096 };

// Bytes past the end of the file are 0.
static void read_at(const Stream *stream, int64_t at, void *bytes, int64_t count) {
  int64_t found = max64(pread(stream->descriptor, bytes, (size_t)count, at), 0);
  memset((char *)bytes + found, 0, (size_t)(count - found));
}

static bool has_at(const Stream *stream, int64_t at, const char *text) {
  char bytes[8];
  read_at(stream, at, bytes, sizeof bytes);
  return memcmp(bytes, text, strlen(text)) == 0;
}

static int64_t number_at(const Stream *stream, int64_t at, int64_t width, bool is_big_endian) {
  uint8_t bytes[8];
  uint64_t number = 0;
  read_at(stream, at, bytes, width);
  for (int i = 0; i < width; i++) number = number << 8 | bytes[is_big_endian ? i : width - 1 - i];
  return number > INT64_MAX ? INT64_MAX : (int64_t)number;
}

static bool is_chunk(const Stream *stream, int64_t at, bool is_big_endian) {
  char name[4];
  read_at(stream, at, name, sizeof name);
  for (int i = 0; i < COUNT_OF(name); i++)
    if (name[i] < ' ' || name[i] > '~') return false;
  return has_at(stream, at, "data") ||
         at + CHUNK_HEADER + number_at(stream, at + 4, 4, is_big_endian) <= stream->end;
}

// A chunk of an odd size should be padded, but some programs forget that.
static int64_t chunk_after(const Stream *stream, int64_t end, int64_t size, bool is_big_endian) {
  if (size % 2 == 0) return end;
  if (!is_chunk(stream, end + 1, is_big_endian) && is_chunk(stream, end, is_big_endian)) return end;
  return end + 1;
}

// A program that writes to a pipe cannot go back to its header, and puts about 2^31 or 2^32 there.
static bool stands_for_any_size(int64_t size, int64_t width) {
  if (width == 8) return size == INT64_MAX;
  return abs64(size - 2 * GIB) <= 64 * KIB || size >= 4 * GIB - 64 * KIB;
}

static bool is_tag(const Stream *stream, int64_t at) {
  return has_at(stream, at, "ID3") || has_at(stream, at, "TAG") || has_at(stream, at, "APETAGEX");
}

static bool is_padding(const Stream *stream, int64_t at) {
  static const char zeros[SCANNED_BYTES];
  char bytes[SCANNED_BYTES];
  if (stream->end - at < CHUNK_HEADER) return true;
  read_at(stream, at, bytes, sizeof bytes);
  return stream->end - at <= SCANNED_BYTES && memcmp(bytes, zeros, sizeof bytes) == 0;
}

static bool take_rest_as_samples(Coding *coding, Stream *stream, int64_t at, int64_t width, int64_t held) {
  if (width == 4 && held > UINT32_MAX)
    return coding_fail(coding,
                       "it holds over 4 GiB of samples, which a WAV header cannot count; load it as raw");
  bool is_big_endian = has_at(stream, 0, "RIFX");
  stream->size.at = at;
  stream->size.width = width;
  for (int i = 0; i < width; i++)
    stream->size.bytes[is_big_endian ? width - 1 - i : i] = (uint8_t)(held >> 8 * i);
  return true;
}

static bool check_wav(Coding *coding, Stream *stream) {
  bool is_big_endian = has_at(stream, 0, "RIFX"), is_rf64 = has_at(stream, FIRST_CHUNK, "ds64");
  int64_t chunk = FIRST_CHUNK;
  while (!has_at(stream, chunk, "data") && is_chunk(stream, chunk, is_big_endian)) {
    int64_t size = number_at(stream, chunk + 4, 4, is_big_endian);
    chunk = chunk_after(stream, chunk + CHUNK_HEADER + size, size, is_big_endian);
  }
  int64_t samples = chunk + CHUNK_HEADER, held = stream->end - samples;
  if (!has_at(stream, chunk, "data") || held < 0)
    return coding_fail(coding, "it is damaged or cut short before its samples");

  int64_t size_at = is_rf64 ? FIRST_CHUNK + DS64_DATA_SIZE : chunk + 4, width = is_rf64 ? 8 : 4;
  int64_t size = number_at(stream, size_at, width, is_big_endian);
  if (size <= held) {
    int64_t rest = chunk_after(stream, samples + size, size, is_big_endian);
    if (has_at(stream, rest, "RIFF"))
      return coding_fail(coding, "it is several WAV files, one after another");
    if (is_chunk(stream, rest, is_big_endian) || is_tag(stream, rest)) return true;
    if (size > 0 && is_padding(stream, rest)) return true;
  }
  // A recorder that is stopped before it has gone back to its header leaves a size of 0 there.
  if (size == 0 || stands_for_any_size(size, width))
    return take_rest_as_samples(coding, stream, size_at, width, held);
  if (size > held)
    return coding_fail(coding, "it is cut short: its header claims more samples than it holds");
  // If the size of the whole file is right, the header was finished, and what follows the samples is not
  // sound.
  if (number_at(stream, is_rf64 ? FIRST_CHUNK + CHUNK_HEADER : 4, width, is_big_endian) >=
      stream->end - CHUNK_HEADER)
    return true;
  return coding_fail(
      coding,
      "its header counts %lld bytes of samples, and %lld more follow; load it as raw, with offset = %lld",
      (long long)size, (long long)(held - size), (long long)samples);
}

// Gives where the four letters next stand, or the end of the file.
static int64_t find_marker(const Stream *stream, int64_t at, const char marker[4]) {
  char bytes[16 * SCANNED_BYTES];
  for (; at < stream->end; at += sizeof bytes - 3) {
    read_at(stream, at, bytes, sizeof bytes);
    const char *found = memmem(bytes, sizeof bytes, marker, 4);
    if (found) return at + (found - bytes);
  }
  return stream->end;
}

// Samples can spell the marker, so the header of the first block, whose size is fixed, must follow it.
static int64_t find_flac(const Stream *stream, int64_t at) {
  enum { FIRST_BLOCK_BYTES = 34 };
  for (at = find_marker(stream, at, "fLaC"); at < stream->end; at = find_marker(stream, at + 4, "fLaC"))
    if ((number_at(stream, at + 4, 4, true) & INT32_MAX) == FIRST_BLOCK_BYTES) break;
  return at;
}

// A tag may come before it, and its blocks of metadata come before its samples.
static bool check_flac(Coding *coding, Stream *stream) {
  int64_t at = find_flac(stream, stream->start) + 4;
  for (bool is_last = false; !is_last && at <= stream->end;) {
    is_last = number_at(stream, at, 1, true) >> 7;
    at += 4 + number_at(stream, at + 1, 3, true);
  }
  if (at > stream->end) return coding_fail(coding, "it is damaged or cut short before its samples");
  stream->end = find_flac(stream, at);
  return true;
}

static uint32_t checksum_steps[256];

__attribute__((constructor)) static void make_checksum_steps(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t rest = byte << 24;
    for (int bit = 0; bit < 8; bit++) rest = rest << 1 ^ (rest >> 31) * 0x04c11db7;
    checksum_steps[byte] = rest;
  }
}

// Ogg's CRC is of the page with zeros in the place of the CRC.
static bool has_right_checksum(const Stream *stream, int64_t at, int64_t bytes) {
  uint8_t page[LONGEST_PAGE];
  uint32_t sum = 0;
  read_at(stream, at, page, bytes);
  memset(page + PAGE_CHECKSUM, 0, sizeof sum);
  for (int i = 0; i < bytes; i++) sum = sum << 8 ^ checksum_steps[sum >> 24 ^ page[i]];
  return sum == number_at(stream, at + PAGE_CHECKSUM, sizeof sum, false);
}

// libsndfile passes over a damaged page, and makes up the samples that are then missing.
static bool check_ogg(Coding *coding, Stream *stream) {
  uint8_t page[PAGE_HEADER + MOST_SEGMENTS] = {0};
  int64_t at = stream->start;
  do {
    bool follows_first = page[PAGE_FLAGS] & FIRST_PAGE;
    read_at(stream, at, page, sizeof page);
    int64_t segments = page[PAGE_HEADER - 1], bytes = PAGE_HEADER + segments;
    for (int i = 0; i < segments; i++) bytes += page[PAGE_HEADER + i];
    bool is_page = memcmp(page, "OggS", 4) == 0;
    if (at + (is_page ? bytes : PAGE_HEADER) > stream->end) return coding_fail(coding, "it is cut short");
    if (!is_page || (coding->data && !has_right_checksum(stream, at, bytes)))
      return coding_fail(coding, "it is damaged, in the page at byte %lld", (long long)at);
    if (page[PAGE_FLAGS] & FIRST_PAGE && follows_first)
      return coding_fail(coding,
                         "it has several streams at once, such as video or tracks; save one by itself");
    if (page[PAGE_FLAGS] & FIRST_PAGE && at > stream->start)
      return coding_fail(coding, "a sound in it is cut short, at byte %lld", (long long)at);
    at += bytes;
  } while (!(page[PAGE_FLAGS] & LAST_PAGE));
  // Programs put tags after the last page. But if a page comes later, what lies between is damage.
  if (find_marker(stream, at, "OggS") < stream->end) stream->end = at;
  return true;
}

bool find_stream(Coding *coding, int64_t start, int64_t file_bytes, Stream *stream) {
  *stream = (Stream){.descriptor = fileno(coding->file), .start = start, .end = file_bytes};
  if (has_at(stream, 0, "OggS")) return check_ogg(coding, stream);
  if (has_at(stream, 8, "WAVE")) return check_wav(coding, stream);
  return check_flac(coding, stream);
}
