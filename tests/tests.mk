# SPDX-License-Identifier: MIT
# The test programs, and the targets that run them through tests/run.

.PHONY: check test test-all test-install test-programs lint user-flags cli-libraries
.PHONY: quick quick-programs asan-programs tsan-programs

FUZZERS := $(addprefix $(BUILD)/tests/fuzz-,text table saved rule)
TEST_PROGRAMS := $(addprefix $(BUILD)/tests/,device storm power-cut frozen frozen-32) $(FUZZERS)
OWN_KERNEL = $(if $(filter /%,$(KERNEL)),--kernel $(KERNEL))
RUN_TESTS = @$(MAKE) -s $(JOBS) test-programs && tests/run $(OWN_KERNEL)

quick: ## the engine, library and parsers under sanitizers, with no guest
	@scripts/packages quick
	@$(MAKE) -s $(JOBS) quick-programs && tests/run quick

check: ## a few of the tests, in under a minute
	@scripts/packages guest examples test
	@$(MAKE) -s $(JOBS) tools $(BUILD)/tests/device
	@tests/run $(OWN_KERNEL) check

test: ## KUnit, the device, the tools and the examples, in guests
	@scripts/packages guest examples test hosts go java
	$(RUN_TESTS) test

test-all: ## those, and more kernels, races, long fuzzing, coverage and planted bugs
	@scripts/packages guest examples test hosts cross peers go java
	$(RUN_TESTS) all

test-install: ## installing, upgrading, containers and Secure Boot in guests; or PARTS=
	@scripts/packages guest install
	@tests/install/run $(PARTS)

lint: ## checkpatch, W=1, sparse, clang-tidy, and the linters of the other languages
	@scripts/packages guest examples test hosts bench lint go java
	@scripts/lint

test-programs: tools examples quick-programs $(TEST_PROGRAMS)

test-programs: $(BUILD)/bench/bench

test-programs: $(BUILD)/prometheus postgres
$(BUILD)/prometheus:
	scripts/unpack $@ prometheus prometheus-node-exporter

.PHONY: go-programs java-programs
test-programs: go-programs java-programs
go-programs:
	bindings/go/test build >/dev/null
java-programs:
	examples/java/test build

quick-programs: tools asan-programs tsan-programs $(FUZZERS) $(BUILD)/examples/order-timeout

# $(call sanitized,FOLDER,SANITIZERS,PROGRAMS): a build of its own, the library included
sanitized = BUILD=$(BUILD)/$(1) CC=clang $(addprefix $(BUILD)/$(1)/tests/,$(3)) \
	CFLAGS='-O1 -g -fsanitize=$(2) -fno-sanitize-recover=all'

# The pool poisons freed timers if that macro is defined, which clang 14 does not do.
asan-programs: SANITIZERS := address,undefined -D__SANITIZE_ADDRESS__
asan-programs:
	$(MAKE) $(call sanitized,asan,$(SANITIZERS),in-process engine)

tsan-programs:
	$(MAKE) $(call sanitized,tsan,thread,in-process)

$(call objects,tests/kunit): USER_FLAGS += -Itests/kunit-host
$(BUILD)/tests/engine: $(call objects,tests/kunit tests/kunit-host) \
		$(BUILD)/objects/lib/siphash.o | $(BUILD)/tests
	$(LINK)

RULE_TESTS := $(call objects,tests/harness tests/rules)

$(BUILD)/objects/tests/in-process/calendars.o: USER_FLAGS += $(GLIB_FLAGS)
$(BUILD)/tests/in-process: LDLIBS += -lcmocka -lev -pthread
$(BUILD)/tests/in-process: $(RULE_TESTS) $(call objects,tests/in-process) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/device: LDLIBS += -lcmocka -luring -pthread
$(BUILD)/tests/device: $(RULE_TESTS) $(call objects,tests/device) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/storm: LDLIBS += -pthread
$(BUILD)/tests/storm: $(call objects,tests/storm) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/power-cut: LDLIBS += -lz -pthread
$(BUILD)/tests/power-cut: $(call objects,tests/power-cut) $(LIBRARY) | $(BUILD)/tests
	$(LINK)

$(BUILD)/tests/frozen-32: CFLAGS += -m32 -static
$(BUILD)/tests/frozen $(BUILD)/tests/frozen-32: $(wildcard tests/abi/*.c) \
		include/uapi/linux/timewheel.h | $(BUILD)/tests
	$(COMPILE) -idirafter /usr/include/x86_64-linux-gnu -o $@ $(filter %.c,$^)

PARSERS := $(addprefix cli/formats/,batch.c fault.c keys.c numbers.c parse_durations.c \
	   parse_times.c sorting.c zones.c) cli/clock.c $(LIBRARY_SOURCES)
$(BUILD)/tests/fuzz-text: $(LIBRARY_SOURCES)
$(BUILD)/tests/fuzz-rule: $(wildcard lib/calendar.c lib/rule*.[ch] lib/zone*.[ch] lib/reason.h)
$(BUILD)/tests/fuzz-table: $(addprefix cli/formats/,table.c cells.c columns.c rows.c text.c) \
	tests/fuzz/libcsv_rows.c $(PARSERS)
$(BUILD)/tests/fuzz-table: CLI_LIBS += -lcsv
$(BUILD)/tests/fuzz-saved: $(wildcard cli/formats/saved_*.c) $(PARSERS)
$(FUZZERS): $(BUILD)/tests/fuzz-%: tests/fuzz/%.c $(wildcard *.h engine/*.h cli/*.h cli/*/*.h) \
		| $(BUILD)/tests
	clang $(USER_FLAGS) $(CLI_FLAGS) -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -o $@ $(filter %.c,$^) $(CLI_LIBS)

$(BUILD)/tests:
	mkdir -p $@

user-flags:
	@echo $(filter-out -DVERSION%,$(USER_FLAGS)) -DVERSION=__VERSION__ $(CLI_FLAGS) \
		$(patsubst -I%,-isystem %,$(shell pkg-config --cflags python3))

cli-libraries:
	@echo $(CLI_LIBS)
