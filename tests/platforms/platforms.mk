# SPDX-License-Identifier: MIT

.PHONY: test-platforms
test-platforms: ## the device on arm64, old and new kernels and 8 CPUs; clang; 32 bits; test-install
	@scripts/packages guest examples test platforms install
	@$(MAKE) -s $(JOBS) tools examples device-programs $(BUILD)/tests/storm
	@tests/run $(OWN_KERNEL) platforms

# For a build with no sanitizer, which the suite "resources" needs to count memory.
$(BUILD)/tests/in-process-plain: LDLIBS += -lcmocka -lev -pthread
$(BUILD)/tests/in-process-plain: $(RULE_TESTS) \
		$(filter-out %/resources.o,$(call objects,tests/in-process)) $(LIBRARY) | $(BUILD)/tests
	$(LINK)
