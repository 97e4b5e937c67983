// Streams, events and graphs. Work runs only when it is waited for, and a query runs one piece of it.
#include <chrono>
#include <deque>
#include <memory>
#include <set>
#include <vector>

#include "stand_in.h"

namespace {
using Work = std::function<void()>;
using Queue = std::deque<Work>;
using Clock = std::chrono::steady_clock;

// One recording of an event. It keeps its stream's work, which outlives the stream.
struct Signal {
  std::shared_ptr<Queue> queue; // null once reached
  Clock::time_point time;
};

struct Capture {
  std::vector<Work> work;
  bool is_open = true, is_broken = false;
};

std::set<Capture *> global_captures;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void run_first(Queue &queue) {
  Work work = std::move(queue.front());
  queue.pop_front();
  work();
}

void reach(const std::shared_ptr<Signal> &signal) {
  while (signal && signal->queue) run_first(*std::shared_ptr(signal->queue));
}
} // namespace

struct CUstream_st {
  static inline std::set<CUstream> all;
  CUstream_st() { all.insert(this); }
  ~CUstream_st() { all.erase(this); }

  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::shared_ptr<Capture> capture;

  bool is_capturing() const { return capture && capture->is_open; }
};

struct CUevent_st {
  std::shared_ptr<Signal> signal;
  std::shared_ptr<Capture> capture;
};

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUgraphExec_st : CUgraph_st {};

namespace stand_in {

bool allow_unsafe_call() {
  if (capture_mode != CU_STREAM_CAPTURE_MODE_GLOBAL) return true;
  for (Capture *capture : global_captures) capture->is_broken = true;
  return global_captures.empty();
}

CUresult enqueue(CUstream stream, Work work) {
  if (stream->is_capturing())
    stream->capture->work.push_back(std::move(work));
  else
    stream->queue->push_back(std::move(work));
  return CUDA_SUCCESS;
}

void run_all(CUstream stream) {
  while (!stream->queue->empty()) run_first(*stream->queue);
}

// The legacy stream and each thread's are one here.
static CUstream resolve(CUstream stream) {
  static CUstream_st standard;
  return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD ? &standard : stream;
}

CUresult StreamCreateWithPriority(CUstream *stream, unsigned, int) {
  BEGIN(CONTEXT);
  return hand_out(stream, new CUstream_st);
}

CUresult StreamDestroy(CUstream stream) { return destroy(__func__, CONTEXT, stream); }

CUresult StreamQuery(CUstream stream) {
  BEGIN(UNSAFE);
  if (!stream->queue->empty()) run_first(*stream->queue);
  return stream->queue->empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult StreamSynchronize(CUstream stream) {
  BEGIN(UNSAFE);
  run_all(resolve(stream));
  return CUDA_SUCCESS;
}

CUresult CtxSynchronize() {
  BEGIN(UNSAFE);
  for (CUstream stream : CUstream_st::all) run_all(stream);
  return CUDA_SUCCESS;
}

CUresult StreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  BEGIN(CONTEXT);
  stream = resolve(stream);
  if (!event->capture) return enqueue(stream, [signal = event->signal] { reach(signal); });
  stream->capture = event->capture;
  return CUDA_SUCCESS;
}

CUresult EventCreate(CUevent *event, unsigned) {
  BEGIN(CONTEXT);
  return hand_out(event, new CUevent_st);
}

CUresult EventDestroy(CUevent event) { return destroy(__func__, CONTEXT, event); }

CUresult EventRecord(CUevent event, CUstream stream) {
  BEGIN(CONTEXT);
  stream = resolve(stream);
  event->capture = stream->is_capturing() ? stream->capture : nullptr;
  if (event->capture) return CUDA_SUCCESS;
  event->signal = std::make_shared<Signal>(Signal{stream->queue, {}});
  return enqueue(stream, [signal = event->signal] { *signal = {nullptr, Clock::now()}; });
}

CUresult EventQuery(CUevent event) {
  BEGIN(UNSAFE);
  if (!event->signal || !event->signal->queue) return CUDA_SUCCESS;
  run_first(*std::shared_ptr(event->signal->queue));
  return CUDA_ERROR_NOT_READY;
}

CUresult EventSynchronize(CUevent event) {
  BEGIN(UNSAFE);
  reach(event->signal);
  return CUDA_SUCCESS;
}

CUresult EventElapsedTime(float *milliseconds, CUevent start, CUevent stop) {
  BEGIN(CONTEXT);
  if (start->signal->queue || stop->signal->queue) return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(stop->signal->time - start->signal->time).count();
  return CUDA_SUCCESS;
}

CUresult ThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  BEGIN(CONTEXT);
  stream->capture = std::make_shared<Capture>();
  if (mode == CU_STREAM_CAPTURE_MODE_GLOBAL) global_captures.insert(stream->capture.get());
  return CUDA_SUCCESS;
}

CUresult StreamEndCapture(CUstream stream, CUgraph *graph) {
  BEGIN(CONTEXT);
  stream->capture->is_open = false;
  global_captures.erase(stream->capture.get());
  if (stream->capture->is_broken) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return hand_out(graph, new CUgraph_st{stream->capture->work});
}

CUresult GraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
  BEGIN(UNSAFE);
  return hand_out(executable, new CUgraphExec_st{*graph});
}

CUresult GraphDestroy(CUgraph graph) { return destroy(__func__, CONTEXT, graph); }
CUresult GraphExecDestroy(CUgraphExec executable) { return destroy(__func__, CONTEXT, executable); }

CUresult GraphLaunch(CUgraphExec executable, CUstream stream) {
  BEGIN(CONTEXT);
  for (const Work &work : executable->work) enqueue(stream, work);
  return CUDA_SUCCESS;
}

} // namespace stand_in
