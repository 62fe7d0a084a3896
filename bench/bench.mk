# SPDX-License-Identifier: MIT

.PHONY: bench

bench: ## costs beside the peers', in a guest, or on this host if it has the module loaded
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools $(BUILD)/bench/bench
	@bench/run $(KERNEL) $(BUILD)/bench

NATIVE := $(addprefix $(BUILD)/objects/,bench/native.o wheel.o index.o)
$(NATIVE): USER_FLAGS += $(SHIM_FLAGS)
$(NATIVE): tests/shim.h wheel.h index.h | $(BUILD)/shim

# libev exports some of libevent's names, so libevent comes first.
$(BUILD)/bench/bench: LDLIBS += -levent_core -lev -luv -luring
$(BUILD)/bench/bench: $(call objects,bench) $(NATIVE) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)
