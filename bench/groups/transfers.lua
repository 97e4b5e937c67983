-- 512 MiB between the host and the GPU.
local cuda = require("cuda")
local measure = require("bench.measure")

local COUNT, BYTES = 1 << 27, 512 << 20

---@param memory "pinned"|"pageable"|"string"
---@param direction "upload"|"download"
---@param staged? boolean the peers go through pinned memory, as lua-cuda does
---@return bench.Result
local function transfer(memory, direction, staged)
  local kept = memory == "string" and "pageable" or memory
  local original <close> = measure.random(COUNT, "f32")
  local host <close> = direction == "upload" and measure.random(COUNT, "f32", { memory = kept })
    or cuda.zeros(COUNT, { memory = kept })
  local device <close> = direction == "upload" and cuda.zeros(COUNT) or original:clone()
  local dst, src = device, memory == "string" and host:bytes() or host
  if direction == "download" then
    dst, src = host, device
  end
  local result =
    { peers = { job = staged and "staged_" .. direction or direction, pinned = memory == "pinned", bytes = BYTES } }
  dst:copy(src)
  if direction == "download" then
    measure.driver("transfer", device:fill(0), host)()
  end
  measure.check_equal(device, original)
  result.ours, result.c = measure.rate(BYTES, function()
    dst:copy(src)
  end, memory == "pinned" and measure.driver("transfer", dst, src) or nil)
  return result
end

local rows = {
  { "pinned", "upload", name = "upload from pinned memory", of_c = 0.97 },
  { "pinned", "download", name = "download to pinned memory", of_c = 0.97 },
  { "pageable", "upload", name = "upload from pageable memory", of_peer = 2.5 },
  { "string", "upload", name = "upload from a string", of_peer = 2.5 },
  { "pageable", "download", name = "download to pageable memory", of_peer = 1.8 },
  { "pageable", "upload", true, name = "pageable upload, peers through pinned memory", of_peer = 0.9 },
  { "pageable", "download", true, name = "pageable download, peers through pinned memory", of_peer = 1 },
}
for _, row in ipairs(rows) do
  row.group, row.unit = "transfers", "GB/s"
  function row.run()
    return transfer(row[1], row[2], row[3])
  end
end
return rows
