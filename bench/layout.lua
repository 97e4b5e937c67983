-- Measures one fill or copy, and describes it for the peers.
local cuda = require("cuda")
local measure = require("bench.measure")

---@class bench.Layout
---@field shape integer[] of the allocation that is viewed
---@field dtype string
---@field view? fun(base: cuda.Buffer): cuda.Buffer
---@field to? string the dtype of the copy's other side, which is contiguous
---@field into_view? boolean the view is the destination
---@field fill? number|number[] fills the view instead; a list is a colour along the last axis

---@param view cuda.Buffer
---@return table
local function describe(view)
  local size, strides = cuda.dtype(view.dtype).size, {}
  for axis, stride in ipairs(view.strides) do
    strides[axis] = stride // size
  end
  local offset = (view.ptr - view.base.ptr) // size
  return {
    job = "layout",
    dtype = view.dtype,
    count = view.base.size,
    offset = offset,
    shape = view.shape,
    strides = strides,
  }
end

---A broadcast reads each element once.
---@param view cuda.Buffer
---@return integer
local function bytes_read(view)
  local bytes, shape = view.nbytes, view.shape
  for axis, stride in ipairs(view.strides) do
    bytes = stride == 0 and bytes // shape[axis] or bytes
  end
  return bytes
end

---@param layout bench.Layout
---@return bench.Result
return function(layout)
  local base <close> = measure.random(layout.shape, layout.dtype)
  local view = layout.view and layout.view(base) or base
  local peers, result = describe(view), {}
  if layout.fill then
    local colour = type(layout.fill) == "table"
    local target = colour and view:join_lanes() or view
    peers.fill, peers.bytes = layout.fill, view.nbytes
    result.ours = measure.rate(peers.bytes, function()
      target:fill(layout.fill)
    end)
    measure.check_equal(view, cuda.from(colour and layout.fill or { layout.fill }, view.dtype))
  elseif layout.into_view then
    local src <close> = measure.random(view.shape, layout.to or view.dtype)
    peers.to, peers.into_view, peers.bytes = src.dtype, true, src.nbytes + view.nbytes
    result.ours = measure.rate(peers.bytes, function()
      view:copy(src)
    end)
    measure.check_equal(view, src)
  else
    local dst <close> = cuda.zeros(view.shape, layout.to or view.dtype)
    peers.to, peers.bytes = dst.dtype, dst.nbytes + bytes_read(view)
    result.ours = measure.rate(peers.bytes, function()
      dst:copy(view)
    end)
    measure.check_equal(dst, view)
  end
  peers.on_cpu = base.device.kind == "cpu"
  result.c = not peers.on_cpu and measure.limit(layout.fill and "memset" or "memcpy") or nil
  result.peers = peers
  return result
end
