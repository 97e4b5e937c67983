-- Tables, JPEGs and safetensors on their way to the GPU.
local cuda = require("cuda")
local measure = require("bench.measure")
local samples = require("bench.samples")

local FOLDER = os.getenv("BUILD") .. "/bench/"
local TABLE_ROWS, PICTURES, TENSORS = 10000000, 100, 64

---@param load fun(): any
---@param check fun(loaded: any)
---@return number milliseconds
local function timed(load, check)
  check(load())
  return measure.long_call(load)
end

---@param extension string
---@return bench.Result
local function load_table(extension)
  local path, saved = FOLDER .. "table." .. extension, samples.numbers(TABLE_ROWS)
  cuda.save(path, saved)
  local ours = timed(function()
    return cuda.load(path)
  end, function(loaded)
    for name, column in pairs(saved) do
      measure.check_equal(loaded[name], column)
    end
  end)
  return { ours = ours, peers = { job = "load_table", path = path } }
end

---@param exact boolean
---@return bench.Result
local function load_jpegs(exact)
  local picture, paths = samples.photograph({ 1500, 2000 }), {}
  for i = 1, PICTURES do
    paths[i] = ("%s%s-%d.jpg"):format(FOLDER, exact and "exact" or "photo", i)
    cuda.save(paths[i], picture:roll(17 * i, 2))
  end
  local ours = timed(function()
    local loaded = {}
    for pixels in cuda.load_each(paths, { exact = exact }) do
      loaded[#loaded + 1] = pixels
    end
    return loaded
  end, function(loaded)
    for i = 1, PICTURES do
      local error = (loaded[i]:astype("f32x3") / 255 - picture:roll(17 * i, 2)):split_lanes():abs():mean()
      assert(error < 0.02, "the result is wrong")
    end
  end)
  return { ours = ours, peers = { job = exact and "load_exact_jpegs" or "load_jpegs", paths = paths } }
end

---@return bench.Result
local function load_safetensors()
  local path, saved = FOLDER .. "model.safetensors", {}
  for i = 1, TENSORS do
    saved["layer" .. i] = measure.random({ 2048, 2048 }, "f32")
  end
  cuda.save(path, saved)
  local ours = timed(function()
    return cuda.load(path)
  end, function(loaded)
    for name, tensor in pairs(saved) do
      measure.check_equal(loaded[name], tensor)
    end
  end)
  return { ours = ours, peers = { job = "load_safetensors", path = path } }
end

---@param name string
---@param of_peer number
---@param run fun(argument: any): bench.Result
---@param argument any
---@return bench.Row
local function speed_row(name, of_peer, run, argument)
  local row = { group = "formats", name = name, unit = "ms", of_peer = of_peer }
  function row.run()
    return run(argument)
  end
  return row
end

return {
  speed_row("CSV, 10^7 rows of 3 numbers", 4, load_table, "csv"),
  speed_row("the same as Parquet", 2, load_table, "parquet"),
  speed_row("100 JPEGs of 3 megapixels", 0.9, load_jpegs, false),
  speed_row("the same with exact, beside Pillow", 8, load_jpegs, true),
  speed_row("safetensors, 1 GiB", 4, load_safetensors),
}
