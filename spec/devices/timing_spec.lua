local core = require("cuda.core")
local cuda = require("cuda")
local support = require("spec.support")

local fails = support.fails

support.each_device("timing", function()
  after_each(function()
    cuda.set_checks(os.getenv("LUA_CUDA_CHECKS") == "1")
  end)

  it("checks only the warm-up, and leaves checks on after an error", function()
    cuda.set_checks(true)
    for _, time in ipairs({
      cuda.time,
      function(f)
        cuda.compare({ f = f })
      end,
    }) do
      local seen = {}
      fails("enough", time, function()
        table.insert(seen, core.checks_are_on())
        if #seen == 3 then
          error("enough")
        end
      end)
      assert.same({ true, false, false, true }, { seen[1], seen[2], seen[3], core.checks_are_on() })
    end
  end)

  it("compares functions in turns, with the fastest first and rates that follow from the times", function()
    local other, turns, last = cuda.stream(), 0, nil
    local ballast <close> = cuda.empty(1 << 20) -- A delay takes the CPU device no time.
    local function note(name)
      turns, last = turns + (name == last and 0 or 1), name
    end
    local t = cuda.compare({
      idle = function()
        note("idle")
      end,
      busy = function()
        note("busy")
        support.delay(other)
        other:with(function()
          ballast:fill(1.5)
        end)
      end,
    }, { bytes = 1e9, flops = { idle = 0, busy = 2e9 } })
    assert.same(
      { "name", "median_ms", "spread_ms", "gb_per_s", "tflop_per_s", "speed" },
      { table.unpack(t:column_names()) }
    )
    assert.same({ "idle", "busy", 1, 0 }, { t.name[1], t.name[2], t.speed[1], t.tflop_per_s[1] })
    local ms = t.median_ms[2]
    cuda.assert_close(
      cuda.from({ t.gb_per_s[2], t.tflop_per_s[2], t.speed[2] }),
      { 1000 / ms, 2 / ms, t.median_ms[1] / ms },
      { rtol = 0.01 }
    )
    assert.is_true(turns > 6)
  end)

  it("refuses a table that is not of named functions", function()
    fails("no function to time", cuda.compare, {})
    fails("{ copy = f }", cuda.compare, { print })
    fails("the flops of b must be a number", cuda.compare, { a = os.clock, b = os.clock }, { flops = { a = 1 } })
  end)

  support.on_gpu("gives a cold cache", function()
    assert.equal(1, #cuda.compare({ clock = os.clock }, { cold_cache = true }))
  end)
end)
