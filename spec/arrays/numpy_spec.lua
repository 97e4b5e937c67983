local core = require("cuda.core")
local cuda = require("cuda")
local public = require("spec.support.public")
local registry = require("cuda.arrays.registry")
local support = require("spec.support")
local trials = require("spec.numpy.trials")
local with_libraries = require("spec.support.libraries")

local python_for_filters = support.python("numpy, scipy, PIL")
local python = python_for_filters or support.python("numpy")

-- A new public name belongs among the cases in spec/numpy or spec/pandas, or here if it computes nothing.
local COMPUTES_NOTHING = {
  cuda = [[_VERSION assert_close clock compare plot set_print tensor_map
    channel_format chunks compile concat current_stream date decode device device_count devices dim3
    dtype empty empty_like encode event fft from full fuse gl graph help image info kernel linalg load load_each
    load_module null ones profile save saver seed set_checks set_device set_tuning show stack stream surface synchronize
    table text texture texture_array time find_files from_dlpack type versions world wrap writer zeros zeros_like]],
  ["cuda.fft"] = "",
  ["cuda.image"] = "",
  ["cuda.linalg"] = "",
  ["cuda.table"] = "",
  ["cuda.text"] = "",
  ["cuda.date"] = "",
  buffer = [[__call __close __gc __index __le __len __lt __metatable __name __newindex __tostring base broadcast bytes
    clone contiguous copy device dtype fill flip free freed get join_lanes keep lane memory memset nbytes ndim permute
    pitch ptr readonly reshape set shape size slice slice_pitch split_lanes strides synchronize texture_offset to
    totable dlpack event ready transpose unchecked view]],
  complex = "__eq __index __metatable __name __newindex __tostring im re",
  groups = "__close __index __len __metatable __name __newindex __tostring counts first free freed inverse keys",
  sparse = "__close __index __metatable __name __newindex __tostring count device dtype free freed shape",
  vector = "__eq __index __len __metatable __name __newindex __tostring dtype unpack w x y z",
  world = "__index __metatable __name __newindex __tostring barrier device rank shuffle size",
}

describe("beside NumPy", function()
  local folder, path
  local it = python and it or pending

  local function oracle()
    if not folder then
      folder = support.folder()
      path = folder / "trials"
      local command = "%s -B spec/numpy/oracle.py %s %d"
      support.prints("", support.shell(command:format(python, path, os.getenv("SEED") or 1)))
    end
    return path
  end

  lazy_teardown(function()
    local _ <close> = folder
  end)

  -- Without SciPy and Pillow the filters have none, and only this spec is pending.
  local it_with_filters = python_for_filters and it or pending
  it_with_filters("every public computing function has a case, the filters by SciPy and Pillow", function()
    local known, missing = {}, {}
    for _, trial in ipairs(trials.read(oracle())) do
      known[trial.name] = true
    end
    for name in support.shell("grep -h '^@case(' spec/pandas/*.py"):gmatch('"([%w_.]+)"') do
      known[name] = true
    end
    for name, row in pairs(registry.rows) do
      local only_copies = name == "cuda.concat" or name == "cuda.stack"
      missing[#missing + 1] = not (known[name] or row.is_for_buffer_keys or only_copies) and name or nil
    end
    for owner, names in pairs(COMPUTES_NOTHING) do
      for name in names:gmatch("%S+") do
        known[owner .. "." .. name] = true
      end
      for _, members in ipairs({ public[owner], core.classes[owner] and core.classes[owner][1] }) do
        for name in pairs(members) do
          local makes_a_vector = owner == "cuda" and name:find("[1-4]$") and pcall(cuda.dtype, name)
          if not known[owner .. "." .. name] and not makes_a_vector then
            missing[#missing + 1] = owner .. "." .. name
          end
        end
      end
    end
    assert.same({}, missing)
  end)

  -- NVRTC's threads wait for each other, so where there are many cores, processes share the trials.
  local function check_trials(kind, is_emulated)
    local workers = (core.count_cores() + 1) // 2
    local code = ([[local share = tonumber(os.getenv("SHARE"))
      require("spec.numpy.trials").check_share(%q, share, %d, %s)
      print("done")]]):format(oracle(), workers, is_emulated)
    local command = "for share in $(seq %d); do SHARE=$share LUA_CUDA_DEVICE=%s $CHECKER $LUA -e %s"
      .. " || echo share $share ended with $? & done; wait"
    support.prints(("done\n"):rep(workers), support.shell(command:format(workers, kind, support.quote(code))))
  end

  for _, kind in ipairs({ "cpu", "gpu" }) do
    with_libraries(kind, it)("each gives the same values, for every dtype #" .. kind, function()
      check_trials(kind, false)
    end)
  end

  with_libraries("cpu", it)("so do the algorithms in the GPU's form, for a dtype of each size #cpu", function()
    check_trials("cpu", true)
  end)

  it("an inverted function fails every one of its trials", function()
    local inverse = { le = "gt", ge = "lt", eq = "ne", ne = "eq", minimum = "maximum", sin = "cos", argmin = "argmax" }
    local caught = 0
    cuda.set_device("cpu")
    for _, trial in ipairs(trials.read(oracle())) do
      local owner, name = trial.name:match("(%a+)%.(.*)")
      if inverse[name] and owner ~= "vector" and trial.operands[1].dtype == "f32" then
        local right = public[owner][name]
        public[owner][name] = public[owner][inverse[name]]
        local problem = trials.check(trial)
        public[owner][name] = right
        local is_all_nan = name == "argmin" and trial.expected.values.count == 1
        assert(problem or is_all_nan, trial.code .. " passed, though inverted")
        caught = caught + (problem and 1 or 0)
      end
    end
    assert.is_true(caught >= 7)
  end)

  local it_compiles = support.has_stand_in and it or pending
  it_compiles("NVRTC compiles each to a cubin, for an integer, a half and a complex number #standin #nvrtc", function()
    -- No kernel runs here, so an algorithm may refuse what it has read back, and a comparison may not understand its
    -- verdict. NVIDIA's libraries cannot start.
    local code = ([[local trials, seen = require("spec.numpy.trials"), {}
      cuda.set_tuning("always")
      local function is_excused(trial, problem, has_waited)
        if trial.name == "cuda.equal" or trial.name == "cuda.allclose" then
          return has_waited and problem:find("local 'found'")
        elseif not trial.is_algorithm or problem:find("compile") or problem:find("attempt to") then
          return false
        end
        return has_waited or problem:find("inside cuSOLVER") or problem:find("cuFFT")
      end
      local chosen = {}
      for _, trial in ipairs(trials.read(%q)) do
        local dtype = type(trial.operands[1]) == "table" and trial.operands[1].dtype or "f16"
        local is_chosen = (dtype == "i64" or dtype == "f16" or dtype == "c64")
          and require("spec.support.sampled").has(trial.name .. dtype, 6)
        if trial.expected and is_chosen and not seen[trial.name .. dtype] then
          chosen[#chosen + 1], seen[trial.name .. dtype] = trial, true
        end
      end
      trials.check_in_batches(chosen, function(trial)
        local waits = driver.waits()
        local succeeded, problem = trials.call(trial)
        return not (succeeded or is_excused(trial, problem, driver.waits() > waits)) and trial.code .. ": " .. problem
      end)
      -- Long buffers have kernels of their own.
      local long = cuda.zeros(1 << 20)
      long:sort() long:argsort() long:cumsum() long:topk(5) long:median()
      long:correlate(cuda.ones(9), { mode = "same" })
      io.write(driver.last_image())]]):format(oracle())
    support.prints("cubin 90", support.run_on_stand_in("H100", code))
  end)
end)
