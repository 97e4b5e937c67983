#include "base/error.h"

#include <string.h>

#include "base/util.h"

enum { MESSAGE_BYTES = 1024 };
static _Thread_local char message[MESSAGE_BYTES];

void set_failure(const char *format, ...) {
  char text[MESSAGE_BYTES]; // the arguments may include the previous message
  va_list args;
  va_start(args, format);
  format_into(text, sizeof text, format, args);
  va_end(args);
  memcpy(message, text, strlen(text) + 1);
}

const char *failure_message(void) { return message; }
