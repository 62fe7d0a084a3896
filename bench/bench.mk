# SPDX-License-Identifier: MIT

.PHONY: bench bench-jobs

bench: ## costs beside the peers', in a guest, or on this host if it has the module loaded
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools $(BUILD)/bench/bench $(BUILD)/bench/jobs
	@bench/run $(KERNEL) $(BUILD)/bench

bench-jobs: ## of those, only jobs beside beanstalkd and Redis; always in a guest
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools $(BUILD)/bench/jobs
	@bench/jobs/run $(KERNEL) $(BUILD)/bench
	@bench/report.py $(BUILD)/bench jobs

# libev exports some of libevent's names, so libevent comes first.
$(BUILD)/bench/bench: LDLIBS += -levent_core -lev -luv -luring
$(BUILD)/bench/bench: $(call objects,bench) $(LIBRARY)
$(BUILD)/bench/jobs: $(call objects,bench/jobs) $(BUILD)/objects/bench/meter.o $(LIBRARY)
$(BUILD)/bench/bench $(BUILD)/bench/jobs:
	@mkdir -p $(@D)
	$(LINK)
