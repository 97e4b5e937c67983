#include "compute/fusion/backlog.h"

bool node_reads(const Node *node, const Layout *layout) {
  for (const Input *input = node->inputs; input < node->inputs + node->input_count; input++)
    if (input->kind == INPUT_MEMORY && layouts_may_overlap(&input->view.layout, layout)) return true;
  return false;
}

static int last_store_touching(const Backlog *backlog, const Node *node) {
  int index = backlog->count > 0 ? backlog->last_store : NO_NODE;
  for (; index >= backlog->first_pending; index = backlog->nodes[index].previous_store) {
    const Layout *target = &backlog->nodes[index].target.layout;
    if (!backlog->nodes[index].is_pending) continue;
    if (node_reads(node, target)) return index;
    if (node->kind == NODE_STORE && layouts_may_overlap(&node->target.layout, target)) return index;
  }
  return NO_NODE;
}

int backlog_add(Backlog *backlog, Stream *stream, void *holder) {
  Node *node = backlog_next(backlog);
  if (backlog->count == 0) backlog->last_store = NO_NODE;
  if (backlog->pending++ == 0) {
    resource_retain(&stream->resource);
    backlog->stream = stream;
  }
  for (const Input *input = node->inputs; input < node->inputs + node->input_count; input++) {
    if (input->kind == INPUT_MEMORY) resource_retain(&input->view.storage->resource);
    if (input->kind == INPUT_NODE) backlog->nodes[input->node].readers++;
  }
  node->is_pending = true;
  node->is_needed = false;
  node->holder = holder;
  node->readers = node->times_computed = 0;
  node->follows = last_store_touching(backlog, node);
  node->previous_store = backlog->last_store;
  if (node->kind == NODE_STORE) {
    resource_retain(&node->target.storage->resource);
    backlog->last_store = backlog->count;
  }
  return backlog->count++;
}

// Gives the lowest of `lowest` and the nodes that it read.
static int retire(Backlog *backlog, Node *node, int lowest) {
  for (const Input *input = node->inputs; input < node->inputs + node->input_count; input++) {
    if (input->kind == INPUT_MEMORY) view_release(&input->view);
    if (input->kind != INPUT_NODE) continue;
    backlog->nodes[input->node].readers--;
    if (input->node < lowest) lowest = input->node;
  }
  if (node->kind == NODE_STORE) view_release(&node->target);
  node->is_pending = node->is_needed = false;
  node->holder = NULL;
  if (--backlog->pending == 0) resource_release(&backlog->stream->resource);
  return lowest;
}

static void drop_unused(Backlog *backlog, int highest, int lowest) {
  for (int index = highest; index >= lowest; index--) {
    Node *node = &backlog->nodes[index];
    if (node->is_pending && node->readers == 0 && !node_is_wanted(node))
      lowest = retire(backlog, node, lowest);
  }
  while (backlog->first_pending < backlog->count && !backlog->nodes[backlog->first_pending].is_pending)
    backlog->first_pending++;
}

void backlog_let_go(Backlog *backlog, int index) {
  backlog->nodes[index].holder = NULL;
  drop_unused(backlog, index, index);
}

static void redirect_readers(Backlog *backlog, int index, Storage *storage) {
  for (Node *reader = &backlog->nodes[index + 1]; backlog->nodes[index].readers > 0; reader++) {
    for (int i = 0; reader->is_pending && i < reader->input_count; i++) {
      Input *input = &reader->inputs[i];
      if (input->kind != INPUT_NODE || input->node != index) continue;
      input->kind = INPUT_MEMORY;
      input->view.storage = storage;
      input->view.layout.data = placed_address(storage, input->view.layout.data);
      resource_retain(&storage->resource);
      backlog->nodes[index].readers--;
    }
  }
}

void backlog_finish(Backlog *backlog, int index, Storage *storage) {
  Node *node = &backlog->nodes[index];
  redirect_readers(backlog, index, storage);
  drop_unused(backlog, index, retire(backlog, node, index));
}

void backlog_drop_all(Backlog *backlog) {
  for (int index = backlog->count - 1; index >= backlog->first_pending; index--)
    if (backlog->nodes[index].is_pending) retire(backlog, &backlog->nodes[index], index);
  backlog_rewind(backlog);
}

void backlog_rewind(Backlog *backlog) {
  if (backlog->pending > 0) return;
  backlog->passed += (uint64_t)backlog->count;
  backlog->count = backlog->first_pending = 0;
}
