# `make help` lists the targets. Everything is written to build/.
BUILD ?= build
LUA ?= lua5.4
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(filter -j%,$(MAKEFLAGS))$(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

LUA_CFLAGS := $(if $(LUA_INCDIR),-I$(LUA_INCDIR),$(shell pkg-config --cflags $(notdir $(LUA)) 2>/dev/null))

# ICU, cairo and each library of a file format have a module of its own, which is built if pkg-config knows its package.
# FORMATS= builds none.
package.png := libpng
package.jpeg := libjpeg
package.tiff := 'libtiff-4 >= 4.5' zlib
package.sndfile := sndfile
package.zip := libzip
package.gzip := zlib
package.zstd := libzstd
package.icu := icu-i18n icu-uc
package.cairo := cairo
ALL_FORMATS := png jpeg tiff sndfile zip gzip zstd icu cairo
FORMATS ?= $(foreach name,$(ALL_FORMATS),$(shell pkg-config --exists $(package.$(name)) 2>/dev/null && echo $(name)))
FORMATS := $(strip $(FORMATS))
FORMAT_CFLAGS := $(if $(FORMATS),$(shell pkg-config --cflags $(foreach name,$(FORMATS),$(package.$(name)))))
format_sources = $(wildcard src/bind/files/formats/$(1)*.c src/bind/*/$(1)/*.c)
FORMAT_SOURCES := $(foreach name,$(FORMATS),$(call format_sources,$(name)))

# MPI has a module too. MPI names its package for pkg-config, and MPI= builds none.
MPI ?= $(firstword $(foreach name,mpi-c ompi-c mpich,$(shell pkg-config --exists $(name) 2>/dev/null && echo $(name))))
MPI := $(strip $(MPI))
MPI_CFLAGS := $(if $(MPI),$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI))))
MPI_SOURCES := $(if $(MPI),$(wildcard src/bind/devices/mpi/*.c))

# The toolkit is the first folder that holds its files, of version 12 or later: CUDA_HOME may be set and wrong.
# TOOLKIT=none builds without it.
toolkit_header = $(firstword $(wildcard $(1)/include/cuda.h $(1)/targets/*/include/cuda.h))
is_toolkit = $(and $(wildcard $(1)/bin/nvcc),$(call toolkit_header,$(1)))
is_old = $(shell awk '$$2 == "CUDA_VERSION" && $$3 < 12000 { print "old" }' $(call toolkit_header,$(1)))
TOOLKIT_PLACES := $(CUDA_HOME) $(CUDA_PATH) $(patsubst %/bin/nvcc,%,$(shell command -v nvcc)) /usr/local/cuda /opt/cuda
TOOLKITS := $(foreach place,$(TOOLKIT_PLACES),$(if $(call is_toolkit,$(place)),$(place)))
OLD_TOOLKITS := $(sort $(foreach place,$(TOOLKITS),$(if $(call is_old,$(place)),$(place))))
TOOLKIT ?= $(firstword $(filter-out $(OLD_TOOLKITS),$(TOOLKITS)))
CUDA_INCLUDE := $(patsubst %/,%,$(dir $(call toolkit_header,$(TOOLKIT))))
# Naming the system's own folder moves it ahead of the C++ library's, whose #include_next then fails.
CUDA_CFLAGS := $(if $(filter-out /usr/include,$(realpath $(CUDA_INCLUDE))),-isystem $(CUDA_INCLUDE))
NVCC := $(TOOLKIT)/bin/nvcc

# LuaRocks sets CFLAGS on the command line, so what the code needs is kept apart.
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion $(if $(WERROR),-Werror)
INCLUDES := -Isrc -Iinclude $(LUA_CFLAGS) $(FORMAT_CFLAGS) $(MPI_CFLAGS) $(CUDA_CFLAGS) $(if $(CUDA_INCLUDE),-I$(BUILD)/generated)
C_OPTIONS := -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -fno-plt -ffp-contract=off -pthread $(WARNINGS) $(INCLUDES) \
  -DBUILD_TOOLKIT=\"$(if $(CUDA_INCLUDE),$(TOOLKIT))\" "-DBUILD_CFLAGS=\"$(strip $(LUA_CFLAGS) $(CUDA_INCLUDE:%=-I%))\""
LIBRARIES := -pthread -ldl -lm

PLANNER := $(wildcard src/backend/gpu/plan*.c)
SOURCES := $(wildcard src/base/*.c src/core/*.c src/compiler/*.c src/compute/*.c src/compute/*/*.c src/bind/*.c src/bind/*/*.c \
  src/bind/arrays/*/*.c src/bind/files/duckdb/*.c src/backend/cpu/*.c src/backend/cpu/libraries/*.c) \
  $(filter-out %/no_gpu.c,$(wildcard src/backend/*.c))
ifneq ($(CUDA_INCLUDE),)
SOURCES += $(wildcard src/backend/gpu/*.c src/backend/gpu/libraries/*.c)
# One architecture for each family from sm_75 on.
CHOSEN_ARCHS := $(CUDA_ARCHS)
CUDA_ARCHS ?= $(shell $(NVCC) --list-gpu-code | sed -nE 's/^sm_(75|[89]0|1[0-9]0)$$/\1/p' | sort -n)
CUDA_ARCHS := $(strip $(CUDA_ARCHS))
# The newest is also PTX, for GPUs to come. So is one for Jetson Orin (sm_87), which runs no other GPU's binaries.
PTX_ARCHS := $(sort $(lastword $(CUDA_ARCHS)) $(lastword $(filter 75 80 86,$(CUDA_ARCHS))))
GENCODE := $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
  $(foreach arch,$(PTX_ARCHS),-gencode arch=compute_$(arch),code=compute_$(arch))
FATBINS := $(patsubst src/kernels/%.cu,$(BUILD)/generated/%.fatbin,$(wildcard src/kernels/*.cu))
else
SOURCES += src/backend/no_gpu.c
endif
objects = $(patsubst %,$(BUILD)/objects/%.o,$(basename $(1)))
MODULES := $(BUILD)/cuda/core.so $(FORMATS:%=$(BUILD)/cuda/lib%.so) $(if $(MPI),$(BUILD)/cuda/libmpi.so)

.PHONY: all ready-made install clean help FORCE

all: $(MODULES) ## build the module; CUDA_ARCHS=90 narrows it to one architecture
	@$(foreach old,$(filter-out $(TOOLKIT),$(OLD_TOOLKITS)),echo "The CUDA toolkit in $(old) is older than 12.0, and was passed over.";) :
	@$(if $(CUDA_INCLUDE),:,echo "No CUDA toolkit was found: this build is for the CPU device only.")
	@$(foreach name,$(filter-out $(FORMATS),$(ALL_FORMATS)),echo "$(package.$(name)) was not found: this build lacks what needs it.";) :
	@$(if $(MPI),:,echo "MPI was not found: in this build cuda.world has only one process.")

# A changed setting rebuilds what depends on it.
$(BUILD)/%.settings: FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || echo '$(SETTINGS)' > $@
$(BUILD)/c.settings: SETTINGS = $(CC) $(C_OPTIONS) $(CFLAGS) $(LDFLAGS)
$(BUILD)/cuda.settings: SETTINGS = $(NVCC) $(GENCODE)

$(BUILD)/objects/%.o: %.c $(BUILD)/c.settings
	@mkdir -p $(@D)
	@echo "CC   $<"
	@$(CC) $(C_OPTIONS) $(CFLAGS) $(EXTRA_OPTIONS) -MMD -MP -c $< -o $@
$(call objects,src/base/convert.c src/base/host_copy.c src/compute/sweep.c src/backend/cpu/fourier.c): EXTRA_OPTIONS = -O3 -fno-trapping-math
$(call objects,src/compiler/headers.c): $(BUILD)/generated/headers.bin
$(call objects,src/compiler/headers.c src/backend/gpu/prebuilt.c): EXTRA_OPTIONS = -Wa,-I$(BUILD)/generated
$(call objects,src/backend/gpu/prebuilt.c): $(FATBINS)
$(call objects,src/backend/gpu/backend.c): $(BUILD)/generated/attributes.inc

$(BUILD)/generated/%.fatbin: src/kernels/%.cu $(wildcard src/kernels/*.cuh) src/kernels/parameters.h $(BUILD)/cuda.settings
	@mkdir -p $(@D)
	@echo "NVCC $<"
	@$(NVCC) -std=c++17 -Isrc $(GENCODE) -Xfatbin -compress-all $(if $(WERROR),-Werror all-warnings) -fatbin $< -o $@

RUNTIME_HEADERS := $(sort $(wildcard src/kernels/runtime/*.h src/kernels/runtime/*/*.h)) src/base/float16.h src/base/float8.h \
  src/base/scalar.h src/kernels/convert.cuh src/kernels/indexing.cuh src/kernels/parameters.h
# Kernels see these under lua-cuda/, apart from the public vector_math.h. Their integer types are built in.
$(BUILD)/generated/headers.bin: $(RUNTIME_HEADERS)
	@mkdir -p $(@D)
	@for file in $^; do name=$${file#src/}; name=lua-cuda/$${name#kernels/runtime/}; \
	  [ $$name != lua-cuda/vector_math.h ] || name=vector_math.h; printf '%s\0' $$name; \
	  sed -E 's/#include <st[a-z]+\.h>//; s/#include "([^"]*)"/#include <lua-cuda\/\1>/' $$file; printf '\0'; done > $@

$(BUILD)/generated/attributes.inc: $(BUILD)/cuda.settings
	@mkdir -p $(@D)
	@awk '$$1 ~ /^CU_DEVICE_ATTRIBUTE_/ && $$2 == "=" { print "{\"" tolower(substr($$1, 21)) "\", " $$1 "}," }' $(CUDA_INCLUDE)/cuda.h > $@

# nodelete: the driver's threads, and our fork handler, outlive lua_close.
$(BUILD)/cuda/core.so: $(call objects,$(SOURCES))
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) -shared -Wl,-z,nodelete $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# nodelete: a thread may still be decoding at lua_close.
$(foreach name,$(FORMATS),$(eval $(BUILD)/cuda/lib$(name).so: $(call objects,$(call format_sources,$(name)))))
$(FORMATS:%=$(BUILD)/cuda/lib%.so): $(BUILD)/cuda/lib%.so:
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) -shared -pthread -Wl,-z,nodelete $(CFLAGS) $(LDFLAGS) $^ $$(pkg-config --libs $(package.$*)) -lm -o $@

# nodelete: it ends MPI when the process exits.
$(BUILD)/cuda/libmpi.so: $(call objects,$(MPI_SOURCES) src/base/dtype.c src/base/util.c)
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) -shared -pthread -Wl,-z,nodelete $(CFLAGS) $(LDFLAGS) $^ $$(pkg-config --libs $(MPI)) -o $@

ENVIRONMENT = LUA_PATH="$(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(CURDIR)/?.lua;$${LUA_PATH:-;}" \
  LUA_CPATH="$(abspath $(BUILD))/?.so;$${LUA_CPATH:-;}"
# The sanitized build compiles the same kernels, and shares them.
CACHE ?= $(BUILD)/cache

# Only what has changed is compiled again, since the kernels go through a cache.
SET_ARCHS ?= $(if $(CUDA_INCLUDE),$(CHOSEN_ARCHS),none)
ready-made: all ## build the ready-made kernels, for the CPU device and for CUDA_ARCHS or else the GPUs present
	@$(ENVIRONMENT) LUA_CUDA_CACHE_DIR="$(abspath $(CACHE))" $(LUA) tools/prepare.lua $(BUILD)/cuda $(SET_ARCHS)

# It builds nothing, because LuaRocks gives its install pass no build variables.
install: ## copy a finished build to LUADIR and LIBDIR
	@test -n "$(LUADIR)" -a -n "$(LIBDIR)" || { echo "Set LUADIR and LIBDIR, or use: luarocks --lua-version 5.4 make"; exit 1; }
	mkdir -p "$(LUADIR)" "$(LIBDIR)/cuda"
	cp -R lua/cuda "$(LUADIR)/"
	mkdir -p "$(LUADIR)/cuda/docs"
	cp docs/*.md "$(LUADIR)/cuda/docs/"
	cp -R include "$(LUADIR)/cuda/"
	cp $(BUILD)/cuda/*.so $(wildcard $(BUILD)/cuda/*.set) "$(LIBDIR)/cuda/"

clean: ## remove build/
	rm -rf $(BUILD)

help: ## list the targets
	@sed -nE 's/^([a-z0-9-]+):.*## (.*)/make \1\t\2/p' $(MAKEFILE_LIST) | expand -t 21

include tools/develop.mk
-include $(patsubst %.o,%.d,$(call objects,$(SOURCES) $(FORMAT_SOURCES) $(MPI_SOURCES) $(PLANNER) $(EMULATOR) $(STAND_IN)))
