# SPDX-License-Identifier: MIT

.PHONY: bench bench-calendars bench-disk bench-files bench-hosts bench-jobs bench-python bench-served
.PHONY: bench-dashboard bench-java

bench: python ## costs beside the peers'; PARTS="wheel peers" runs only some, see bench/run
	@scripts/packages guest bench jdk
	@$(MAKE) -s $(JOBS) tools $(addprefix $(BUILD)/bench/,bench calendars jobs disk served) \
		build/node/timewheel.node $(JAVA_BUILD)/timewheel-netty.jar
	@bench/run $(KERNEL) $(BUILD)/bench $(PARTS)

bench-jobs: ## of those, only jobs beside beanstalkd and Redis; always in a guest
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools $(BUILD)/bench/jobs
	@bench/jobs/run $(KERNEL) $(BUILD)/bench
	@bench/report.py $(BUILD)/bench jobs

bench-disk: ## only a kept wheel beside those two with their logs; RESTORED=100000 is quicker
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools $(BUILD)/bench/jobs $(BUILD)/bench/disk
	@bench/disk/run $(KERNEL) $(BUILD)/bench $(RESTORED)
	@bench/report.py $(BUILD)/bench disk

bench-files: ## of those, only load, save and restore; always in a guest
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools
	@bench/files/run $(KERNEL) $(BUILD)/bench

bench-python: python ## of those, only the Python package beside redis-py and beanstalkd
	@scripts/packages guest bench
	@$(MAKE) -s $(JOBS) tools
	@bench/python/run $(KERNEL) $(BUILD)/bench

bench-calendars: ## of those, only calendars beside croniter; always on this host
	@scripts/packages tools bench
	@$(MAKE) -s $(JOBS) $(BUILD)/bench/calendars
	@bench/calendars/run $(BUILD)/bench/calendars

bench-served: ## only a served wheel beside beanstalkd, Redis and BullMQ; SIZE=small tries it
	@scripts/packages tools bench
	@$(MAKE) -s $(JOBS) tools $(BUILD)/bench/served build/node/timewheel.node
	@bench/served/run $(BUILD)/bench $(SIZE)

bench-java: ## only the timer for Netty beside Netty's own and the JDK's
	@scripts/packages jdk bench
	@$(MAKE) -s $(JOBS) $(JAVA_BUILD)/timewheel-netty.jar
	@mkdir -p $(BUILD)/bench
	@bench/java/run $(BUILD)/bench >$(BUILD)/bench/java.tsv
	@bench/report.py $(BUILD)/bench java

bench-hosts: ## relays on PostgreSQL beside a poller, pg-boss and graphile-worker; needs Node 24
	@scripts/packages hosts
	@$(MAKE) -s $(JOBS) tools postgres $(BUILD)/bench/hosts
	@bench/hosts/run $(BUILD)/bench

bench-dashboard: dashboard ## the dashboard on a served wheel of a million jobs
	@PATH=$(abspath $(BUILD)):$$PATH bench/dashboard

# libev exports some of libevent's names, so libevent comes first.
$(BUILD)/bench/bench: LDLIBS += -levent_core -lev -luv -luring -pthread
$(BUILD)/bench/bench: $(call objects,bench) $(LIBRARY)
$(BUILD)/bench/jobs: $(call objects,bench/jobs) $(BUILD)/objects/bench/meter.o $(LIBRARY)
BENCH_QUEUES := $(filter-out %/main.o %/lock.o,$(call objects,bench/jobs)) \
	$(BUILD)/objects/bench/meter.o
$(BUILD)/bench/disk: $(call objects,bench/disk) $(BENCH_QUEUES) $(LIBRARY)
$(BUILD)/bench/served: $(call objects,bench/served) $(BENCH_QUEUES) $(LIBRARY)
$(BUILD)/bench/calendars: $(call objects,bench/calendars) $(LIBRARY)
$(BUILD)/objects/bench/hosts/%.o: USER_FLAGS += $(GLIB_FLAGS) $(POSTGRES_FLAGS)
$(BUILD)/bench/hosts: LDLIBS += $(shell pkg-config --libs libpq)
$(BUILD)/bench/hosts: $(call objects,bench/hosts) $(LIBRARY)
$(addprefix $(BUILD)/bench/,bench calendars disk hosts jobs served):
	@mkdir -p $(@D)
	$(LINK)
