# SPDX-License-Identifier: MIT
# The test programs, and the targets that run them through tests/run.

.PHONY: check test test-all test-install test-programs lint user-flags
.PHONY: asan-programs tsan-programs asan-served tsan-served asan-relayed device-programs

FUZZ_TARGETS := $(shell grep -ls LLVMFuzzerTestOneInput tests/fuzz/*.c </dev/null)
FUZZERS := $(FUZZ_TARGETS:tests/fuzz/%.c=$(BUILD)/tests/fuzz-%)
OWN_KERNEL = $(if $(filter /%,$(KERNEL)),--kernel $(KERNEL))
RUN_TESTS = @$(MAKE) -s $(JOBS) test-programs && tests/run $(OWN_KERNEL)

check: ## the rules, the engine and the command, in a minute and with no guest
	@scripts/packages check
	@tests/run check

test: ## KUnit, the device, the server, the tools and the examples
	@scripts/packages guest examples test hosts dashboard browser go java
	$(RUN_TESTS) test

test-all: ## those, and more kernels, races, long fuzzing, coverage and planted bugs
	@scripts/packages guest examples test hosts dashboard browser cross peers go java spring
	$(RUN_TESTS) all

test-install: ## installing, upgrading, containers and Secure Boot in guests; or PARTS=
	@scripts/packages guest install
	@tests/install/run $(PARTS)

lint: ## checkpatch, W=1, sparse, clang-tidy, and the linters of the other languages
	@scripts/packages guest examples test hosts dashboard browser bench lint go java
	@scripts/lint

test-programs: tools examples postgres asan-programs tsan-programs device-programs go-programs \
	java-programs asan-served asan-relayed $(FUZZERS) \
	$(addprefix $(BUILD)/,tests/storm tests/power-cut bench/bench prometheus timewheel-dashboard)

device-programs: $(addprefix $(BUILD)/tests/,device frozen frozen-32)

$(BUILD)/prometheus:
	scripts/unpack $@ prometheus prometheus-node-exporter

.PHONY: go-programs release
go-programs:
	bindings/go/test build
release: | node-tools
	tests/abi/build-release

# $(call sanitized,FOLDER,SANITIZERS,PROGRAMS): a build of its own, the library included
sanitized = BUILD=$(BUILD)/$(1) CC=clang $(addprefix $(BUILD)/$(1)/,$(3)) \
	CFLAGS='-O1 -g -fsanitize=$(2) -fno-sanitize-recover=all'

# The pool poisons freed timers if that macro is defined, which clang 14 does not do.
asan-programs asan-served asan-relayed: SANITIZERS := address,undefined -D__SANITIZE_ADDRESS__
asan-programs:
	$(MAKE) $(call sanitized,asan,$(SANITIZERS),tests/in-process tests/engine)
asan-served: asan-programs
	$(MAKE) $(call sanitized,asan,$(SANITIZERS),tests/served timewheel)
asan-relayed: asan-served
	$(MAKE) $(call sanitized,asan,$(SANITIZERS),tests/relayed timewheel-postgres)

tsan-programs:
	$(MAKE) $(call sanitized,tsan,thread,tests/in-process)
tsan-served: tsan-programs
	$(MAKE) $(call sanitized,tsan,thread,tests/served timewheel)

$(call objects,tests/kunit): USER_FLAGS += -Itests/kunit-host
$(BUILD)/tests/engine: $(call objects,tests/kunit tests/kunit-host) \
		$(BUILD)/objects/lib/siphash.o | $(BUILD)/tests
	$(LINK)

RULE_TESTS := $(call objects,tests/harness tests/rules tests/private)

$(BUILD)/tests/served: LDLIBS += -lcmocka -pthread
$(BUILD)/tests/served: $(call objects,tests/harness tests/rules tests/served) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/relayed: LDLIBS += -lcmocka -pthread
$(BUILD)/tests/relayed: $(call objects,tests/harness tests/rules tests/relayed) \
		$(filter-out %/back_end.o,$(call objects,tests/served)) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/objects/tests/in-process/calendars.o: USER_FLAGS += $(GLIB_FLAGS)
$(BUILD)/tests/in-process: LDLIBS += -lcmocka -lev -pthread
$(BUILD)/tests/in-process: $(RULE_TESTS) $(call objects,tests/in-process) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/device: LDLIBS += -lcmocka -luring -pthread
$(BUILD)/tests/device: $(RULE_TESTS) $(call objects,tests/device) \
		$(BUILD)/objects/tests/served/servers.o $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/storm: LDLIBS += -pthread
$(BUILD)/tests/storm: $(call objects,tests/storm) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/kills: LDLIBS += -pthread
$(BUILD)/tests/kills: $(call objects,tests/kills) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/power-cut: LDLIBS += -lz -pthread
$(BUILD)/tests/power-cut: $(call objects,tests/power-cut) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(call objects,tests/store): USER_FLAGS += $(CLI_FLAGS)
$(BUILD)/tests/store: LDLIBS += $(CLI_LIBS)
$(BUILD)/tests/store: $(call objects,tests/store store program) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/frozen-32: CFLAGS += -m32 -static
$(BUILD)/tests/frozen $(BUILD)/tests/frozen-32: $(wildcard tests/abi/*.c) \
		include/uapi/linux/timewheel.h | $(BUILD)/tests
	$(COMPILE) -idirafter /usr/include/x86_64-linux-gnu -o $@ $(filter %.c,$^)

# A fuzzer takes what it needs from one archive of all the instrumented code.
FUZZED := $(filter-out $(FUZZ_TARGETS) %/main.c,$(LIBRARY_SOURCES) \
	    $(wildcard $(addsuffix /*.c,cli cli/* program server store tests/fuzz)))
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	clang $(USER_FLAGS) $(CLI_FLAGS) $(FUZZ_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/fuzz/all.a: $(FUZZED:%.c=$(BUILD)/fuzz/%.o)
	$(RM) $@
	$(AR) qcs $@ $^

$(FUZZERS): $(BUILD)/tests/fuzz-%: $(BUILD)/fuzz/tests/fuzz/%.o $(BUILD)/fuzz/all.a | $(BUILD)/tests
	clang $(FUZZ_FLAGS) -o $@ $^ $(CLI_LIBS) -lcsv

-include $(wildcard $(patsubst %.c,$(BUILD)/fuzz/%.d,$(FUZZED) $(FUZZ_TARGETS)))

$(BUILD)/tests:
	mkdir -p $@

user-flags:
	@echo $(filter-out -DVERSION%,$(USER_FLAGS)) -DVERSION=__VERSION__ $(CLI_FLAGS) \
		$(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3))
