# SPDX-License-Identifier: MIT

.PHONY: bench

bench: ## costs beside the peers', in a guest, or on this host if it has the module loaded
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools $(BUILD)/bench/bench
	@bench/run $(KERNEL) $(BUILD)/bench

# libev exports some of libevent's names, so libevent comes first.
$(BUILD)/bench/bench: LDLIBS += -levent_core -lev -luv -luring
$(BUILD)/bench/bench: $(call objects,bench) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)
