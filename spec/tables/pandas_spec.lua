-- The functions of tables, beside pandas. The cases are in spec/pandas.
local core = require("cuda.core")
local cuda = require("cuda")
local only_general = require("bench.only_general")
local ready_made = require("cuda.kernels.ready_made")
local support = require("spec.support")
local trials = require("spec.pandas.trials")

local python, has_icu = support.python("pandas, zoneinfo"), pcall(require, "cuda.libicu")

local folder

local function check(needs_icu, share)
  if not folder then
    folder = support.folder()
    local command = "%s -B spec/pandas/oracle.py %s %d"
    support.prints("", support.shell(command:format(python, folder / "trials", os.getenv("SEED") or 1)))
  end
  local problems, count = trials.check(folder / "trials", needs_icu, share)
  assert.same({}, problems)
  assert.is_true(count > 20)
end

lazy_teardown(function()
  local _ <close> = folder
end)

support.each_device("beside pandas, tables", function()
  for title, needs_icu in pairs({ ["have its values"] = false, ["have its zones and cases"] = true }) do
    local it = python and (has_icu or not needs_icu) and it or pending
    it(title .. ", with ready-made kernels alone", function()
      local _ <close> = ready_made.exists(cuda.device(), cuda.device().kind == "cpu") and only_general() or nil
      check(needs_icu, 1)
    end)
  end
end)

describe("beside pandas, tables", function()
  local it = python and it or pending
  it("have its values in the GPU's form #cpu", function()
    cuda.set_device("cpu")
    core.emulate_generated(true)
    finally(function()
      core.emulate_generated(false)
    end)
    check(false, tonumber(os.getenv("EMULATED_SHARE") or "0.05"))
  end)
end)
