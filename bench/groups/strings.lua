-- `encode` and `decode`, on the GPU and on the CPU device, beside NumPy, Pillow and pyarrow.
local cuda = require("cuda")
local measure = require("bench.measure")
local samples = require("bench.samples")

local FOLDER = os.getenv("BUILD") .. "/bench/"
local ROWS, SIDE, MARCH = 1 << 22, 2048, 1772323200

---@class bench.Sample
---@field make fun(): any
---@field check fun(decoded: any, saved: any)

---@type bench.Sample
local picture = {
  make = function()
    return (samples.photograph({ SIDE, SIDE }):clamp(0, 1) * 255):astype("u8x3")
  end,
  check = function(decoded, saved)
    local lanes = decoded.ndim == 2 and decoded:split_lanes() or decoded
    assert((lanes:astype("f32") - saved:split_lanes()):abs():mean() < 5, "the result is wrong") -- JPEG loses a little
  end,
}

---@type bench.Sample
local readings = {
  make = function()
    return cuda.frame({
      { "value", cuda.rand(ROWS, { dtype = "f64", seed = 1 }) },
      { "place", cuda.randint(ROWS, 1, 4, { dtype = "i32", seed = 2 }), labels = { "east", "north", "south", "west" } },
      { "when", cuda.arange(1, ROWS, "f64") + MARCH, time = true },
    })
  end,
  check = function(decoded, saved)
    for name, column in pairs(saved) do
      assert(cuda.equal(decoded[name], column), "the result is wrong")
    end
  end,
}

---@param verb "encode"|"decode"
---@param format string
---@param sample bench.Sample
---@return bench.Result
local function time_coding(verb, format, sample)
  local saved, options, kind = sample.make(), { format = format }, cuda.device().kind
  local bytes, path = cuda.encode(saved, options), ("%s%s-%s.%s"):format(FOLDER, verb, kind, format)
  sample.check(cuda.decode(bytes, options), saved)
  local ours = measure.long_call(function()
    cuda[verb](verb == "encode" and saved or bytes, options)
  end)
  cuda.save(path, saved)
  return { ours = ours, peers = { job = verb, path = path, on_cpu = kind == "cpu" } }
end

local FORMATS =
  { { "npy", picture }, { "png", picture }, { "jpeg", picture }, { "tsv", readings }, { "parquet", readings } }

local rows = {}
for _, on_cpu in ipairs({ false, true }) do
  for _, entry in ipairs(FORMATS) do
    for _, verb in ipairs({ "encode", "decode" }) do
      local name = ("%s %s"):format(verb, entry[1])
      local row = { group = on_cpu and "cpu strings" or "strings", name = name, unit = "ms", on_cpu = on_cpu }
      function row.run()
        return time_coding(verb, entry[1], entry[2])
      end
      rows[#rows + 1] = row
    end
  end
end
return rows
