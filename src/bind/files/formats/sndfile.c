// The module cuda.libsndfile. A frame has one sample for each channel.
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "bind/files/formats/codecs.h"
#include "bind/files/formats/sndfile_streams.h"

// A sound is decoded to, and written from, samples of BITS and a KIND.
// Measuring also finds whether the file holds plain samples, and then gives their BITS, KIND and OFFSET.
enum { BITS, KIND, CHANNELS, FRAMES, RATE, OFFSET };
enum { FLOATS, SIGNED, UNSIGNED };
enum { BLOCK_SAMPLES = 4096 }; // which holds a frame, since libsndfile takes at most 1024 channels
#define LARGEST_CLASSIC_FILE (4 * GIB - MIB)

// libsndfile keeps the reason for a failed opening in a global.
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
  Stream stream;
  int64_t position;
} Reader;

static sf_count_t stream_length(void *shared) {
  const Reader *reader = shared;
  return reader->stream.end - reader->stream.start;
}

static sf_count_t stream_position(void *shared) { return ((Reader *)shared)->position; }

static sf_count_t seek_stream(sf_count_t offset, int whence, void *shared) {
  Reader *reader = shared;
  if (whence == SEEK_CUR) offset += reader->position;
  if (whence == SEEK_END) offset += stream_length(reader);
  if (offset < 0) return -1;
  return reader->position = offset;
}

static sf_count_t read_stream(void *bytes, sf_count_t count, void *shared) {
  Reader *reader = shared;
  const Stream *stream = &reader->stream;
  int64_t wanted = min64(count, stream_length(reader) - reader->position), done = 0;
  while (done < wanted) {
    ssize_t found = pread(stream->descriptor, (char *)bytes + done, (size_t)(wanted - done),
                          stream->start + reader->position + done);
    if (found <= 0) break;
    done += found;
  }
  for (int i = 0; i < stream->size.width; i++) {
    int64_t at = stream->size.at + i - reader->position;
    if (at >= 0 && at < done) ((uint8_t *)bytes)[at] = stream->size.bytes[i];
  }
  reader->position += done;
  return done;
}

static SNDFILE *open_stream(Coding *coding, Reader *reader, SF_INFO *info) {
  SF_VIRTUAL_IO functions = {stream_length, seek_stream, read_stream, NULL, stream_position};
  pthread_mutex_lock(&opening);
  SNDFILE *sound = sf_open_virtual(&functions, SFM_READ, info, reader);
  if (!sound) coding_fail(coding, "libsndfile cannot read it: %s", sf_strerror(NULL));
  pthread_mutex_unlock(&opening);
  return sound;
}

// Spreads -1 to 1 over the integers' range, so that samples of their own width come back as they are stored.
static void put_integers(char *out, const double *samples, int64_t count, int64_t bits, bool is_unsigned) {
  const uint64_t half = (uint64_t)1 << (bits - 1);
  for (int64_t i = 0; i < count; i++) {
    double scaled = isnan(samples[i]) ? 0 : rint(samples[i] * (double)half);
    uint64_t whole = half - 1;
    if (scaled < (double)half) whole = (uint64_t)(int64_t)(scaled > -(double)half ? scaled : -(double)half);
    if (is_unsigned) whole += half;
    for (int byte = 0; byte < bits / 8; byte++) *out++ = (char)(whole >> 8 * byte);
  }
}

// Gives how many it has read. With no `out` it only counts them.
static int64_t read_frames(Coding *coding, SNDFILE *sound, char *out, int64_t frames) {
  const int64_t bits = coding->numbers[BITS], kind = coding->numbers[KIND],
                channels = coding->numbers[CHANNELS];
  int64_t done = 0;
  if (out && kind == FLOATS) {
    done =
        bits == 32 ? sf_readf_float(sound, (void *)out, frames) : sf_readf_double(sound, (void *)out, frames);
  } else {
    double block[BLOCK_SAMPLES];
    for (int64_t found = 1; done < frames && found > 0 && !sf_error(sound); done += found) {
      found = sf_readf_double(sound, block, min64(frames - done, BLOCK_SAMPLES / channels));
      if (out)
        put_integers(out + done * channels * (bits / 8), block, found * channels, bits, kind == UNSIGNED);
    }
  }
  if (sf_error(sound)) coding_fail(coding, "it is damaged or cut short: %s", sf_strerror(sound));
  return done;
}

static int64_t count_frames(Coding *coding, SNDFILE *sound, const SF_INFO *info) {
  // A FLAC file that was written to a pipe does not say how long it is.
  if (info->frames == SF_COUNT_MAX) return read_frames(coding, sound, NULL, SF_COUNT_MAX);
  // Unlike the others, its container does not show whether it is cut.
  if ((info->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && info->frames > 0 &&
      (sf_seek(sound, info->frames - 1, SEEK_SET) < 0 || read_frames(coding, sound, NULL, 1) != 1))
    coding_fail(coding, "it is cut short: its header claims more samples than it holds");
  return info->frames;
}

// Counts the stream's frames, or decodes them, after those of the streams before it.
static void add_stream(Coding *coding, SNDFILE *sound, const SF_INFO *info, const Stream *stream) {
  int64_t *numbers = coding->numbers;
  if (stream->start > 0 && (info->channels != numbers[CHANNELS] || info->samplerate != numbers[RATE])) {
    coding_fail(coding, "it is a chain of sounds that differ: %d channels at %d Hz, and then %d at %d Hz",
                (int)numbers[CHANNELS], (int)numbers[RATE], info->channels, info->samplerate);
    return;
  }
  numbers[CHANNELS] = info->channels;
  numbers[RATE] = info->samplerate;
  if (!coding->data) {
    numbers[FRAMES] += min64(count_frames(coding, sound, info), INT64_MAX - numbers[FRAMES]);
    return;
  }
  int64_t frame_bytes = info->channels * (numbers[BITS] / 8);
  int64_t wanted = min64(info->frames, coding->bytes / frame_bytes - numbers[FRAMES]);
  if (read_frames(coding, sound, coding->data + numbers[FRAMES] * frame_bytes, wanted) != wanted)
    coding_fail(coding, "it is damaged: some of its samples cannot be decoded");
  numbers[FRAMES] += wanted;
}

// libsndfile converts samples on one thread. Those that lie as a buffer has them can be read by many, and
// converted on the device.
static void find_plain_samples(Coding *coding, SNDFILE *sound, const SF_INFO *info, const Reader *reader) {
  int container = info->format & SF_FORMAT_TYPEMASK, samples = info->format & SF_FORMAT_SUBMASK;
  bool is_wav = container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX || container == SF_FORMAT_RF64;
  if (!is_wav || (samples != SF_FORMAT_PCM_16 && samples != SF_FORMAT_FLOAT)) return;
  if (sf_command(sound, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0) || sf_seek(sound, 0, SEEK_SET) != 0) return;
  coding->numbers[BITS] = samples == SF_FORMAT_FLOAT ? 32 : 16;
  coding->numbers[KIND] = samples == SF_FORMAT_FLOAT ? FLOATS : SIGNED;
  coding->numbers[OFFSET] = reader->stream.start + reader->position;
}

static void decode(Coding *coding) {
  int64_t *numbers = coding->numbers, file_bytes = coding_file_bytes(coding), start = 0;
  do {
    Reader reader = {0};
    SF_INFO info = {0};
    if (!find_stream(coding, start, file_bytes, &reader.stream)) return;
    SNDFILE *sound = open_stream(coding, &reader, &info);
    if (!sound) return;
    add_stream(coding, sound, &info, &reader.stream);
    if (!coding->data && start == 0) find_plain_samples(coding, sound, &info, &reader);
    sf_close(sound);
    start = reader.stream.end;
  } while (start < file_bytes && !coding->fault[0]);
  if (coding->data) coding_expects(coding, numbers[FRAMES] * numbers[CHANNELS] * (numbers[BITS] / 8));
}

static void encode(Coding *coding) {
  const int64_t *numbers = coding->numbers;
  int samples = SF_FORMAT_FLOAT;
  if (numbers[KIND] == SIGNED) samples = numbers[BITS] == 16 ? SF_FORMAT_PCM_16 : SF_FORMAT_PCM_32;
  SF_INFO info = {.samplerate = (int)numbers[RATE],
                  .channels = (int)numbers[CHANNELS],
                  .format = (coding->bytes > LARGEST_CLASSIC_FILE ? SF_FORMAT_RF64 : SF_FORMAT_WAV) |
                            samples | SF_ENDIAN_LITTLE};
  pthread_mutex_lock(&opening);
  // It closes the descriptor on failure whatever it is told, so it gets one of its own.
  SNDFILE *sound = sf_open_fd(fcntl(fileno(coding->file), F_DUPFD_CLOEXEC, 0), SFM_WRITE, &info, SF_TRUE);
  if (!sound) coding_fail(coding, "%s", sf_strerror(NULL));
  pthread_mutex_unlock(&opening);
  if (!sound) return;
  sf_command(sound, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE); // it would hold the time of day
  if (sf_write_raw(sound, coding->data, coding->bytes) != coding->bytes)
    coding_fail(coding, "%s", sf_strerror(sound));
  int fault = sf_close(sound);
  if (fault) coding_fail(coding, "%s", sf_error_number(fault));
}

CODEC_MODULE(libsndfile, {"measure", decode}, {"decode", decode}, {"encode", encode})
