local cuda = require("cuda")
local has_loops = require("spec.support.has_loops")
local sql = require("spec.support.sql")
local support = require("spec.support")
local with_formats = require("spec.support.formats")
local with_libraries = require("spec.support.libraries")

support.each_device("the example", function(kind)
  local function run(command)
    local printed, status = support.shell(("LUA_CUDA_DEVICE=%s $CHECKER $LUA examples/%s"):format(kind, command))
    assert.equal(0, status, printed)
    return printed
  end

  it("tour.lua shows each part", function()
    assert.matches("{ 0,  5, 10, 25, 40}.*{1, 1, 1, 1}.*fill [%d.]+ ms", run("tour.lua"))
  end)

  for name in ("saxpy matmul warp_sum nbody heat black_scholes blur pi mandelbrot particles volume"):gmatch("%S+") do
    it(name .. ".lua checks its own result", function()
      local folder <close> = support.folder()
      assert.matches("correct\n$", run(("%s.lua %s"):format(name, folder / "out.png")))
    end)
  end

  with_libraries(kind, it)("tuning.lua checks its four kernels, with checks on too, or says what it needs", function()
    local command = "LUA_CUDA_DEVICE=%s $CHECKER $LUA bin/lua-cuda --check examples/tuning.lua 512"
    local printed, status = support.shell(command:format(kind))
    if cuda.device().compute_capability == "9.0" then
      assert.equal(0, status, printed)
      assert.matches("tflop_per_s.*frame of 5 rows", printed)
    else
      assert.same({ "This needs a GPU of sm_90, such as an H100.\n", 1 }, { printed, status })
    end
  end)

  it("with no CUDA source needs no compiler", function()
    local folder <close> = support.folder()
    local command = "LUA_CUDA_DEVICE=%s LUA_CUDA_CXX=absent LUA_CUDA_CACHE_DIR=%s $LUA -e %s examples/%s.lua %s"
    for name in ("heat black_scholes pi particles"):gmatch("%S+") do
      local hidden = support.quote(support.NO_NVRTC)
      assert.matches("correct\n$", (support.shell(command:format(kind, folder.path, hidden, name, folder / "out.png"))))
    end
  end)

  with_formats("mp4", it)("heat.lua saves a film in which the heat spreads", function()
    local folder <close> = support.folder()
    run("heat.lua --film " .. folder / "heat.mp4")
    local film = cuda.load(folder / "heat.mp4")
    assert.same({ 150, 384, 576 }, film.shape)
    -- Beside a hot bar, grey turns red.
    assert.is_true(film:get(1, 200, 176).z > 200 and film:get(150, 200, 176).z < 150)
  end)

  it("heat.lua takes one kernel for a step", function()
    local step = assert(loadfile("examples/heat.lua", "t", setmetatable({ print = type }, { __index = _G })))()
    local later, now = cuda.zeros({ 9, 9, 9 }), cuda.ones({ 9, 9, 9 })
    local graph <close> = cuda.graph(function()
      step(later, now, 0.1)
    end)
    assert.equal(1, graph.size)
  end)

  for path in support.shell("grep -l __global__ examples/*.lua"):gmatch("[^\n]+") do
    local it = (has_loops or not path:find("event_loop")) and it or pending
    it(path .. " raises no alarm with checks on", function()
      local folder <close> = support.folder()
      local command = "LUA_CUDA_DEVICE=%s $LUA bin/lua-cuda --check %s %s"
      local printed, status = support.shell(command:format(kind, path, folder / "out.png"))
      assert.equal(0, status, printed)
    end)
  end

  for name in ("network spectrogram edges"):gmatch("%S+") do
    with_libraries(kind, it)(name .. ".lua checks its own result, and draws it", function()
      local folder <close> = support.folder()
      assert.matches("correct\n$", run(("%s.lua %s"):format(name, folder / "out.png")))
      assert.is_true(cuda.load(folder / "out.png", { channels = 1 }):std() > 10)
    end)
  end

  it("readings.lua filters, groups and sorts a table", function()
    local folder <close> = support.folder()
    run(("readings.lua examples/data/readings.csv %s 2026-03-02"):format(folder / "out.csv"))
    local values, found = {}, {}
    for day, sensor, value in support.read("examples/data/readings.csv"):gmatch("03%-(%d+)[^,]*,(%a+),([%d.]+),ok") do
      values[sensor] = values[sensor] or {}
      values[sensor][#values[sensor] + 1] = day >= "02" and tonumber(value) or nil
    end
    for sensor, count, mean, highest in
      support.read(folder / "out.csv"):gmatch('\n"(%a+)",(%d+),([%d.]+),([%d.]+),2026')
    do
      local sum = load("return " .. table.concat(values[sensor], " + "))()
      assert.same({ #values[sensor], math.max(table.unpack(values[sensor])) }, { tonumber(count), tonumber(highest) })
      assert.near(sum / count, tonumber(mean), 1e-12)
      found[#found + 1] = sensor
    end
    assert.same({ "greenhouse", "roof", "yard", "cellar" }, found)
  end)

  with_formats("parquet", it)("tpch_query_3.lua prints DuckDB's orders", function()
    local folder <close> = support.folder()
    run(("data/make_tpch.lua %s %s"):format(folder.path, kind == "gpu" and 1 or 0.02))
    local query = [[SELECT l_orderkey, o_orderdate::DATE, sum(l_extendedprice * (1 - l_discount)) AS revenue
      FROM '@/customer.parquet', '@/orders.parquet', '@/lineitem.parquet'
      WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
        AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
      GROUP BY ALL ORDER BY revenue DESC LIMIT 10]]
    local expected = sql((query:gsub("@", folder.path)))
    for key, date, revenue in run("tpch_query_3.lua " .. folder.path):gmatch("(%d+) +(199[%d-]+) +0 +([%d.]+)") do
      local row = table.remove(expected, 1)
      assert.same({ row[1], row[2] }, { key, date })
      assert.near(tonumber(row[3]), tonumber(revenue), 1)
    end
    assert.same({}, expected)
  end)

  with_formats("parquet gz", it)("daily_readings.lua saves DuckDB's rows", function()
    local folder <close> = support.folder()
    run(("data/make_readings.lua %s %d"):format(folder.path, kind == "gpu" and 100000 or 5000))
    run("daily_readings.lua " .. folder.path)
    local query = [[WITH numbered AS (FROM read_csv('@/*.csv.gz') SELECT *, row_number() OVER () AS n),
      clean AS (FROM numbered SELECT time, lower(trim(sensor)) AS sensor, arg_min(raw, n) AS raw
        WHERE raw > -999 GROUP BY ALL),
      theirs AS (FROM clean ASOF LEFT JOIN '@/calibration.csv' USING (sensor, time) SELECT sensor, clean.time,
        avg(raw * gain + "offset")
          OVER (PARTITION BY sensor ORDER BY clean.time RANGE INTERVAL 3599 SECOND PRECEDING) AS mean)
      FROM theirs FULL JOIN '@/calibrated.parquet/*/*.parquet' AS ours USING (sensor, time)
      SELECT count(*) > 30000, count(DISTINCT day),
        count(*) - count_if(abs(mean - last_hour) < 1e-9 AND day = time::DATE)]]
    assert.same({ { "true", "7", "0" } }, sql((query:gsub("@", folder.path))))
  end)

  it("rotate.lua turns a picture", function()
    local folder <close> = support.folder()
    local picture = cuda.from(require("spec.native.oracle").noise(5 * 13 * 4, 6), "u8x4", { shape = { 5, 13 } })
    cuda.save(folder / "in.png", picture)
    run(("rotate.lua %s %s 90"):format(folder / "in.png", folder / "out.png"))
    support.holds(picture:transpose():flip(1):totable(), cuda.load(folder / "out.png"))
  end)
end)
