# The targets for working on lua-cuda. The Makefile includes this file.
.PHONY: docs run repl test test55 test-nvrtc lint format bench bench-baseline bench-report spec-modules bench-modules run-specs

CXX_OPTIONS := -std=c++17 -fPIC -fvisibility=hidden -ffp-contract=off -fno-strict-aliasing -Wall -Wextra -Wno-unknown-pragmas \
  $(if $(WERROR),-Werror) $(INCLUDES)

# A second make sees the packages that the first one installed.
run: ## install missing packages, build, and take a short tour
	@tools/install-packages run
	@$(MAKE) ready-made
	@$(ENVIRONMENT) $(LUA) examples/tour.lua

test: ## install missing packages, build, and run the specs; SPECS=file narrows them, and THOROUGH=1 samples nothing
	@tools/install-packages test
	@$(MAKE) run-specs

BUSTED ?= $$(command -v busted)
run-specs: ready-made spec-modules
	@$(ENVIRONMENT) LUA_CUDA_CACHE_DIR="$(abspath $(CACHE))" LUA="$$(command -v $(LUA))" LOGS=$(BUILD)/spec-logs \
	  RUN='env $(RUNNER) $(LUA) "$(BUSTED)"' tools/run-specs $(SPECS)

# luassert is plain Lua, so the copy that Lua 5.4 has serves.
test55: ## run the specs under the Lua 5.5 that is installed in the folder LUA55
	@test -x "$(LUA55)/bin/lua" || { echo "Set LUA55 to a folder with bin/lua and include/lua.h of Lua 5.5."; exit 1; }
	@LUA_PATH="$$($(LUA) -e 'print(package.path)')" $(MAKE) run-specs BUILD=$(BUILD)/lua55 CACHE=$(CACHE) \
	  LUA=$(abspath $(LUA55))/bin/lua LUA_INCDIR=$(abspath $(LUA55))/include BUSTED=spec/support/runner.lua

test-nvrtc: all spec-modules ## compile our kernels with the NVRTC that is installed in the folder NVRTC
	@test -n "$(NVRTC)" -a -n "$(CUDA_INCLUDE)" || { echo "This needs a toolkit to build with, and NVRTC set to another's folder."; exit 1; }
	@$(MAKE) run-specs SPECS="--tags=nvrtc spec/arrays/numpy_spec.lua" RUNNER="CUDA_HOME=$(abspath $(NVRTC))"
	@mkdir -p $(BUILD)/other-nvrtc
	@$(ENVIRONMENT) CUDA_HOME="$(abspath $(NVRTC))" LUA_CUDA_CACHE_DIR="$(abspath $(CACHE))" $(LUA) tools/prepare.lua $(BUILD)/other-nvrtc 90

# Job control gives the prompt the terminal to itself. Ctrl-C would otherwise reach make too, which then ends in an error.
# Ctrl-Z is ignored, because this shell could not resume the prompt.
repl: ready-made ## open the lua-cuda prompt
	@if [ -t 0 ]; then set -m; trap '' TSTP; fi; $(ENVIRONMENT) $(LUA) bin/lua-cuda; exit $$?

BASE_OBJECTS := $(call objects,$(wildcard src/base/*.c))
spec-modules: $(addprefix $(BUILD)/spec/native/,oracle.so host.so emulator.so opengl.so neighbour.so routine.so terminal.so dlpack.so \
  file_system.so decimals.so) \
  $(BUILD)/failing/cuda/core.so $(if $(CUDA_INCLUDE),$(BUILD)/stand-in/libcuda.so.1)

# The module again, with a CPU back end and a heap that fail on request, and the fibers of other architectures.
# Those use swapcontext, which ASan does not support.
FIBERS := src/backend/cpu/threads.c
FIBER_OPTIONS = $(if $(findstring -fsanitize,$(CFLAGS)),,-DPORTABLE_FIBERS)
$(BUILD)/failing/cuda/core.so: spec/native/failing.c $(FIBERS) $(call objects,$(SOURCES))
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) -shared -Wl,-z,nodelete,--wrap=cpu_backend,--wrap=malloc,--wrap=calloc,--wrap=realloc $(FIBER_OPTIONS) \
	  $(C_OPTIONS) $(CFLAGS) $(LDFLAGS) $(filter-out $(call objects,$(FIBERS)),$^) $(LIBRARIES) -o $@

$(BUILD)/spec/native/%.so: spec/native/%.c $(BASE_OBJECTS)
	@mkdir -p $(@D)
	@echo "CC   $<"
	@$(CC) -shared $(C_OPTIONS) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/objects/%.o: %.cpp $(BUILD)/c.settings
	@mkdir -p $(@D)
	@echo "CXX  $<"
	@$(CXX) $(CXX_OPTIONS) $(CFLAGS) -O1 -g0 -MMD -MP -c $< -o $@

EMULATOR := spec/native/emulation.cpp spec/native/emulator.cpp
STAND_IN := spec/native/emulation.cpp $(wildcard spec/native/driver/*.cpp)
$(BUILD)/spec/native/emulator.so: $(call objects,$(EMULATOR) $(PLANNER)) $(BASE_OBJECTS)
$(BUILD)/stand-in/libcuda.so.1: $(call objects,$(STAND_IN))
$(BUILD)/spec/native/emulator.so $(BUILD)/stand-in/libcuda.so.1:
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CXX) -shared -Wl,-soname,$(@F) $(CFLAGS) $(LDFLAGS) $^ -o $@

# The kernels' headers declare what they need of the C library, so its own headers are replaced by empty ones.
$(BUILD)/fuzz/csv: spec/native/fuzz_csv.cpp $(RUNTIME_HEADERS)
	@mkdir -p $(@D)/include && cd $(@D)/include && touch stdbool.h stddef.h stdint.h string.h
	@echo "CXX  $<"
	@clang++ -std=c++17 -O1 -g -w -nostdinc -fno-exceptions -fno-strict-aliasing -fsanitize=fuzzer,address,undefined \
	  -fno-sanitize=shift-base -fno-sanitize-recover=all -I$(@D)/include -Isrc -Isrc/kernels/runtime $< -o $@

FUZZ ?= -seed=1 -runs=40000
fuzz: $(BUILD)/fuzz/csv ## fuzz the CSV kernels under ASan and UBSan; FUZZ=-max_total_time=600 runs for longer
	@rm -rf $(BUILD)/fuzz/found && mkdir $(BUILD)/fuzz/found
	@$< -max_len=600 -verbosity=0 -artifact_prefix=$(BUILD)/fuzz/ $(FUZZ) $(BUILD)/fuzz/found spec/data/tables

soak: ready-made spec-modules ## run a million operations of the model test, 10^8 doubles and 5 GiB through CSV, and the wrong arguments with the compilers on
	@seq 100 | $(ENVIRONMENT) xargs -n 1 -P $$(nproc) $(LUA) spec/abuse/soak_doubles.lua
	@$(ENVIRONMENT) $(LUA) spec/abuse/soak_large_csv.lua $(BUILD)/large.csv
	@seq 50 | $(ENVIRONMENT) xargs -n 1 -P $$(nproc) $(LUA) spec/abuse/soak.lua
	@COMPILE=1 THOROUGH=1 $(MAKE) run-specs SPECS=spec/support/robustness_spec.lua

# The driver's error codes are not faults: many specs provoke them. The tool loses track of a process that a shell
# forks, which then hangs, so the specs start their own copy, $CHECKER, for each process that they want checked.
SANITIZER := compute-sanitizer --target-processes application-only --nvtx no --report-api-errors no --error-exitcode 1
memcheck: ## run the GPU specs, the examples and NumPy's cases under compute-sanitizer
	@LUA_CUDA_DEVICE=gpu SLOW_DEVICE=1 CHECKER="$(SANITIZER) --quiet" $(MAKE) run-specs \
	  SPECS="--tags=gpu --exclude-tags=faults $(SPECS)" RUNNER="$(SANITIZER) --require-cuda-init no"

racecheck: ## look for races in the algorithms' shared memory, with compute-sanitizer
	@LUA_CUDA_DEVICE=gpu SLOW_DEVICE=1 $(MAKE) run-specs RUNNER="$(SANITIZER) --tool racecheck" \
	  SPECS="--tags=gpu $(patsubst %,spec/arrays/%_spec.lua,positions order statistics counting fusion) spec/numerics/filters_spec.lua"

# The sanitizers cannot see into the driver, so these builds leave the GPU out. Lua itself is not instrumented,
# hence the preloading. GCC 12's leak check can misread a loaded kernel's thread-local block and crash, unless
# intercept_tls_get_addr is off.
sanitize: ## run the specs under ASan and UBSan, and several Lua states at once under TSan
	@$(MAKE) SET_ARCHS=none ready-made && install -Dt $(BUILD)/tsan/cuda $(BUILD)/cuda/cpu*.set
	@$(MAKE) BUILD=$(BUILD)/asan CACHE=$(CACHE) TOOLKIT=none CFLAGS="-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all" \
	  RUNNER="ASAN_OPTIONS=allocator_may_return_null=1:detect_leaks=1:intercept_tls_get_addr=0 \
	  LSAN_OPTIONS=suppressions=$(CURDIR)/spec/data/leaks.txt:print_suppressions=0" run-sanitized
	@$(MAKE) BUILD=$(BUILD)/tsan TOOLKIT=none CFLAGS="-O1 -g -fsanitize=thread" run-threads

.PHONY: fuzz soak memcheck racecheck sanitize run-sanitized run-threads
SANITIZED_LUA = $(abspath $(BUILD))/bin/$(notdir $(LUA))
run-sanitized: all spec-modules
	@mkdir -p $(BUILD)/bin
	@printf '#!/bin/sh\nLD_PRELOAD="%s %s" exec %s -e "require(\\"spec.native.host\\").forget_preload()" "$$@"\n' \
	  "$$($(CC) -print-file-name=libasan.so)" libstdc++.so.6 "$$(command -v $(LUA))" > $(SANITIZED_LUA)
	@chmod +x $(SANITIZED_LUA)
	@$(MAKE) run-specs LUA=$(SANITIZED_LUA)

# With no cache, every tuned kernel is compiled.
run-threads: all $(addprefix $(BUILD)/spec/native/,host.so dlpack.so)
	@$(ENVIRONMENT) setarch -R env LD_PRELOAD="$$($(CC) -print-file-name=libtsan.so)" LUA_CUDA_CACHE_DIR=/dev/null $(LUA) spec/abuse/threads.lua

bench: ready-made bench-modules ## hold about 50 rows against this card's baseline; ONLY=group,row narrows it
	@$(ENVIRONMENT) BUILD=$(BUILD) $(LUA) bench/regressions.lua "$(ONLY)"

bench-baseline: ready-made bench-modules ## store those rows' figures as the baseline
	@$(ENVIRONMENT) BUILD=$(BUILD) $(LUA) bench/regressions.lua "$(ONLY)" record

# The checksum tells whether an interrupted report measured the same code.
bench-report: ready-made bench-modules ## measure every row beside the driver, CuPy, PyTorch, JAX and NumPy; ONLY narrows it
	@$(ENVIRONMENT) BUILD=$(BUILD) $(LUA) bench/report.lua "$(ONLY)" \
	  "$$(find $(MODULES) lua bench -type f | sort | xargs cat | cksum)"

bench-modules: $(BUILD)/bench/reference.so $(if $(CUDA_INCLUDE),$(BUILD)/bench/driver.so $(BUILD)/bench/cub.so)

ifneq ($(CUDA_INCLUDE),)
BENCH_COMPILER = $(NVCC) -std=c++17 -O2 $(GENCODE) -Xcompiler -fPIC
else
BENCH_COMPILER = $(CXX) -std=c++17 -O2 -fPIC -x c++
endif
$(BUILD)/bench/%.so: bench/%.cu $(BUILD)/cuda.settings
	@mkdir -p $(@D)
	@echo "CXX  $<"
	@$(BENCH_COMPILER) -shared -Isrc $(LUA_CFLAGS) $< $(BENCH_LIBRARIES) -o $@
$(BUILD)/bench/driver.so: BENCH_LIBRARIES = -L$(TOOLKIT)/lib64/stubs -L$(CUDA_INCLUDE)/../lib/stubs -lcuda

C_FILES = $(shell find src include spec bench lua examples -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')
LUA_FOLDERS := lua spec examples bench tools bin/lua-cuda
TIDY_FILES = $(sort $(SOURCES) $(PLANNER) src/backend/no_gpu.c $(FORMAT_SOURCES) $(MPI_SOURCES) $(wildcard spec/native/*.c))

lint: ## compile with warnings as errors, and run the formatters, linters and type checker
	@$(MAKE) BUILD=$(BUILD)/lint WERROR=1 CUDA_ARCHS=$(lastword $(filter 90 $(firstword $(CUDA_ARCHS)),$(CUDA_ARCHS))) all spec-modules bench-modules tidy
	clang-format --dry-run -Werror $(C_FILES)
	luacheck -q $(LUA_FOLDERS)
	stylua --check $(LUA_FOLDERS)
	lua-language-server --check=lua --checklevel=Warning --configpath=$(CURDIR)/.luarc.json --logpath=$(BUILD)/lint/types --metapath=$(BUILD)/lint/meta

# The emulator brings in the kernels, whose 32-bit offsets are deliberate.
.PHONY: tidy
tidy: $(patsubst %,$(BUILD)/tidy/%.passed,$(TIDY_FILES) $(sort $(EMULATOR) $(if $(CUDA_INCLUDE),$(STAND_IN))))
$(BUILD)/tidy/%.passed: % .clang-tidy $(filter %.h %.cuh,$(C_FILES)) | all
	@mkdir -p $(@D)
	@echo "TIDY $<"
	@clang-tidy --quiet $(if $(filter %.cpp,$<),--checks=-bugprone-implicit-widening-of-multiplication-result) $< -- $(if $(filter %.c,$<),$(C_OPTIONS),$(CXX_OPTIONS)) > $@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

docs: all ## write the reference pages from the annotations
	@$(ENVIRONMENT) $(LUA) tools/write-docs.lua

format: ## rewrite the code in the project's style
	@clang-format -i $(C_FILES)
	stylua $(LUA_FOLDERS)
