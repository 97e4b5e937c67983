local cuda = require("cuda")
local support = require("spec.support")
local with_formats = require("spec.support.formats")
local with_libraries = require("spec.support.libraries")

-- A function of `x`, whose lines count from 1.
local function script(code)
  return load("local x, cuda = ... " .. code, "=script")
end

-- As "line operation calls bytes", in order.
local function rows_of(profile)
  local rows = {}
  for i, row in ipairs(profile.rows) do
    rows[i] = ("%s:%d %s %d %d"):format(row.file, row.line, row.operation, row.calls, row.bytes)
  end
  table.sort(rows)
  return rows
end

support.each_device("a profile", function(kind)
  it("has a row for each line and operation, and passes the results on", function()
    local code = script([[
      for _ = 1, 3 do x:fill(2) end
      local y = x * x + 1
      local z = x:slice({ 1, 1000, 2 }):astype("f64")
      local doubled = cuda.fuse(function(v) return v * 2 + v end)
      doubled(y)
      cuda.kernel("__global__ void mine(float *x) {}")(1, x)
      return y, nil, #z]])
    local profile, y, nothing, count = cuda.profile(code, cuda.zeros(1000), cuda)
    assert.same({ "profile", 5, true, 500 }, { cuda.type(profile), y[1], nothing == nil, count })
    assert.same({
      "script:1 fill 3 12000",
      "script:2 add 1 8000",
      "script:2 mul 1 12000",
      "script:3 copy 1 6000",
      "script:5 fused 1 8000",
      "script:6 mine 1 4000",
    }, rows_of(profile))
    local total = 0
    for i, row in ipairs(profile.rows) do
      assert.is_true(row.time > 0 and row.time <= profile.rows[math.max(i - 1, 1)].time)
      assert.near(row.bytes / row.time / 1e6, row.rate, 1e-9)
      total = total + row.time
    end
    assert.near(total, profile.device_time, 1e-9)
    assert.is_true(profile.compiling > 0 and profile.elapsed > profile.device_time)
    assert.matches(
      "^line +operation +calls +ms +share +GB/s\n.*script:1 +fill +3 .*compiling [%d.]+$",
      tostring(profile)
    )
  end)

  with_libraries(kind, it)("counts algorithms and libraries for the script's line", function()
    local profile = cuda.profile(script("x:matmul(x)\ncuda.fft.rfft(x)\nx:sort(1)"), cuda.rand({ 300, 300 }), cuda)
    local rows = table.concat(rows_of(profile), "\n")
    assert.matches("script:1 matmul 1 .*script:2 fft 1 .*script:3 sort", rows)
    assert.equal("", (rows:gsub("script:[123] [^\n]*\n?", "")))
  end)

  it("points out a loop that waits for single elements", function()
    local code = script("local sum = x[1]\nfor i = 1, 50 do sum = sum + x[i] end\nfor i = 1, 50 do x:totable() end")
    local profile = cuda.profile(code, cuda.ones(50))
    assert.equal(1, #profile.notes)
    assert.matches("\nscript:2 waited for 50 single elements, .*:totable", tostring(profile))
    assert.is_true(profile.waiting > 0 and profile.transferring > 0)
    assert.same({}, cuda.profile(code, cuda.ones(50, { memory = "pageable" })).notes)
  end)

  it("counts a graph's launches, work in coroutines and on streams, and more commands than it has events", function()
    local code = script([[
      local graph = cuda.graph(function() x:fill(1) end)
      graph:launch():launch()
      coroutine.wrap(function()
        for _ = 1, 2500 do x:fill(2, { stream = cuda.current_stream() }) end
      end)()
      x:copy(cuda.empty_like(x, { memory = "pinned" }), { stream = cuda.stream() })]])
    local profile = cuda.profile(code, cuda.zeros(4), cuda)
    assert.same({ "script:2 graph 2 0", "script:4 fill 2500 40000", "script:6 upload 1 16" }, rows_of(profile))
    assert.is_true(profile.transferring > 0)
  end)

  it("may be inside another, and ends with an error", function()
    local x, fill = cuda.zeros(1), script("x:fill(1)")
    local outer, inner = cuda.profile(function()
      fill(x)
      support.fails("bad", cuda.profile, error, "bad")
      return (cuda.profile(fill, x))
    end)
    assert.same({ { "script:1 fill 2 8" }, { "script:1 fill 1 4" } }, { rows_of(outer), rows_of(inner) })
    assert.same({}, cuda.profile(os.time).rows)
    support.fails("cannot profile", cuda.graph, function()
      cuda.profile(fill, x)
    end)
  end)

  with_formats("safetensors", it)("is saved as a Chrome trace", function()
    local folder <close> = support.folder()
    local code = load("local x, s = ... x:fill(1)\nx:fill(2, { stream = s })\nreturn x[1]", '@a "b"\\é\n.lua')
    local profile = cuda.profile(code, cuda.zeros(1 << 20), cuda.stream())
    profile:save(folder / "trace.json")
    local tracks, fills, time = {}, {}, 0
    for _, event in ipairs(require("dkjson").decode(support.read(folder / "trace.json")).traceEvents) do
      if event.ph == "M" then
        tracks[event.tid] = event.args.name
      elseif event.cat == "device" then
        fills[#fills + 1], time = event.name == "fill" and event or nil, time + event.dur
      end
    end
    assert.same({ 'a "b"\\é\n.lua:1', 'a "b"\\é\n.lua:2' }, { fills[1].args.line, fills[2].args.line })
    assert.matches("^" .. kind .. ":0, stream %d+$", tracks[fills[1].tid])
    assert.is_true(fills[1].tid ~= fills[2].tid and fills[1].ts < fills[2].ts)
    assert.near(profile.device_time * 1e3, time, 0.01)
  end)
end)

describe("NVTX", function()
  local has_headers = support.has_stand_in
    and select(
        2,
        support.shell("echo '#include <nvtx3/nvToolsExt.h>' | cc -E $($LUA bin/lua-cuda --cflags) - >/dev/null")
      )
      == 0
  local it_here = has_headers and it or pending
  it_here("has a range round each command, with its label #standin", function()
    local code = "local x = cuda.ones(4) x = (x + x):astype('u8') x:copy('abcd')"
    local printed, status = support.run_on_stand_in("H100", code, "NVTX_INJECTION64_PATH=libcuda.so.1")
    support.prints("(fill)(add)(copy)(upload)", printed, status)
  end)
end)
