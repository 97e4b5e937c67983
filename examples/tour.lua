-- A short tour of lua-cuda. `make run` runs it.
local cuda = require("cuda")

---@param title string
---@param ... any
local function show(title, ...)
  print("\n== " .. title)
  for _, value in ipairs({ ... }) do
    print(value)
  end
end

show("Devices", cuda.devices(), "current: " .. tostring(cuda.device()))

local volume = cuda.zeros({ 64, 480, 600 }, "f32", { pitched = true })
show("A pitched volume", ("shape %s, rows of 2400 bytes every %d"):format(volume.shape, volume.pitch))

volume[{ {}, { 2, 3 }, { 2, 5 } }] = 7
show("A box of it, filled", volume:slice(1, { 1, 4 }, { 1, 6 }))

local turned = volume[1]:transpose():astype("u8")
show("Its first slice, transposed and converted by one copy", turned:slice({ 1, 6 }, { 1, 4 }))

local texture = cuda.texture(cuda.texture_array(cuda.from({ 0, 10, 40 })), { filter = "linear" })
show("A texture of {0, 10, 40}, read between its texels", texture:sample(cuda.linspace(0.5, 2.5, 5)))

local writer, reader = cuda.stream(), cuda.stream()
local copy = cuda.empty_like(volume)
local start = writer:event()
volume:fill(1, { stream = writer })
local filled = writer:event()
copy:copy(volume, { stream = reader })
local copied = reader:event()
show("Two streams: the copy on one waits for the fill on the other", copy:slice(-1, -1, { 1, 4 }))
show("Event timings", ("fill %.3f ms, copy %.3f ms"):format(start:elapsed(filled), filled:elapsed(copied)))
