#include "backend/command.h"

#include <string.h>

static const char *transfer_label(const Transfer *transfer) {
  if (transfer->dst_memory == transfer->src_memory) return "copy";
  return transfer->dst_memory == MEMORY_DEVICE ? "upload" : "download";
}

const char *command_label(const Command *command) {
  switch (command->kind) {
    case COMMAND_FILL: return "fill";
    case COMMAND_COPY: return transfer_label(&command->transfer);
    case COMMAND_SEQUENCE: return "sequence";
    case COMMAND_ARRAY_COPY: return "array copy";
    case COMMAND_SAMPLE: return "sample";
    case COMMAND_LAUNCH: return command->launch.label;
    case COMMAND_ROUTINE: return command->call.routine->name;
    case COMMAND_GRAPH: return "graph";
    case COMMAND_RECORD: return "event";
    case COMMAND_WAIT: return "wait";
    case COMMAND_NOTHING: break;
  }
  return "nothing";
}

size_t command_payload_bytes(const Command *command) {
  if (command->kind == COMMAND_LAUNCH) return command->launch.argument_bytes;
  if (command->kind == COMMAND_ROUTINE) return (size_t)command->call.count * sizeof(RoutineArgument);
  return 0;
}

void command_move_payload(Command *command, void *room) {
  size_t bytes = command_payload_bytes(command);
  if (bytes == 0) return;
  if (command->kind == COMMAND_LAUNCH)
    command->launch.arguments = memcpy(room, command->launch.arguments, bytes);
  else
    command->call.arguments = memcpy(room, command->call.arguments, bytes);
}
