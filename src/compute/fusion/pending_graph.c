#include "compute/fusion/pending_graph.h"

bool node_reads(const Node *node, const Layout *layout) {
  for (const Input *input = node->inputs; input < node->inputs + node->input_count; input++)
    if (input->kind == INPUT_MEMORY && layouts_may_overlap(&input->view.layout, layout)) return true;
  return false;
}

static int last_store_touching(const PendingGraph *pending, const Node *node) {
  int index = pending->count > 0 ? pending->last_store : NO_NODE;
  for (; index >= pending->first_pending; index = pending->nodes[index].previous_store) {
    const Layout *target = &pending->nodes[index].target.layout;
    if (!pending->nodes[index].is_pending) continue;
    if (node_reads(node, target)) return index;
    if (node->kind == NODE_STORE && layouts_may_overlap(&node->target.layout, target)) return index;
  }
  return NO_NODE;
}

int pending_add(PendingGraph *pending, Stream *stream, void *holder) {
  Node *node = pending_next(pending);
  if (pending->count == 0) pending->last_store = NO_NODE;
  if (pending->pending_count++ == 0) {
    resource_retain(&stream->resource);
    pending->stream = stream;
  }
  for (const Input *input = node->inputs; input < node->inputs + node->input_count; input++) {
    if (input->kind == INPUT_MEMORY) resource_retain(&input->view.storage->resource);
    if (input->kind == INPUT_NODE) pending->nodes[input->node].readers++;
  }
  node->is_pending = true;
  node->is_needed = false;
  node->holder = holder;
  node->readers = node->times_computed = 0;
  node->follows = last_store_touching(pending, node);
  node->previous_store = pending->last_store;
  if (node->kind == NODE_STORE) {
    resource_retain(&node->target.storage->resource);
    pending->last_store = pending->count;
  }
  return pending->count++;
}

// Gives the lowest of `lowest` and the nodes that it read.
static int retire(PendingGraph *pending, Node *node, int lowest) {
  for (const Input *input = node->inputs; input < node->inputs + node->input_count; input++) {
    if (input->kind == INPUT_MEMORY) view_release(&input->view);
    if (input->kind != INPUT_NODE) continue;
    pending->nodes[input->node].readers--;
    if (input->node < lowest) lowest = input->node;
  }
  if (node->kind == NODE_STORE) view_release(&node->target);
  node->is_pending = node->is_needed = false;
  node->holder = NULL;
  if (--pending->pending_count == 0) resource_release(&pending->stream->resource);
  return lowest;
}

static void drop_unused(PendingGraph *pending, int highest, int lowest) {
  for (int index = highest; index >= lowest; index--) {
    Node *node = &pending->nodes[index];
    if (node->is_pending && node->readers == 0 && !node_is_wanted(node))
      lowest = retire(pending, node, lowest);
  }
  while (pending->first_pending < pending->count && !pending->nodes[pending->first_pending].is_pending)
    pending->first_pending++;
}

void pending_let_go(PendingGraph *pending, int index) {
  pending->nodes[index].holder = NULL;
  drop_unused(pending, index, index);
}

static void redirect_readers(PendingGraph *pending, int index, Storage *storage) {
  for (Node *reader = &pending->nodes[index + 1]; pending->nodes[index].readers > 0; reader++) {
    for (int i = 0; reader->is_pending && i < reader->input_count; i++) {
      Input *input = &reader->inputs[i];
      if (input->kind != INPUT_NODE || input->node != index) continue;
      input->kind = INPUT_MEMORY;
      input->view.storage = storage;
      input->view.layout.data = allocated_address(storage, input->view.layout.data);
      resource_retain(&storage->resource);
      pending->nodes[index].readers--;
    }
  }
}

void pending_finish(PendingGraph *pending, int index, Storage *storage) {
  Node *node = &pending->nodes[index];
  redirect_readers(pending, index, storage);
  drop_unused(pending, index, retire(pending, node, index));
}

void pending_drop_all(PendingGraph *pending) {
  for (int index = pending->count - 1; index >= pending->first_pending; index--)
    if (pending->nodes[index].is_pending) retire(pending, &pending->nodes[index], index);
  pending_rewind(pending);
}

void pending_rewind(PendingGraph *pending) {
  if (pending->pending_count > 0) return;
  pending->passed += (uint64_t)pending->count;
  pending->count = pending->first_pending = 0;
}
