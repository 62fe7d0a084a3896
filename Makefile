# SPDX-License-Identifier: MIT
# Kbuild builds the module; this file is everything around it. Try "make help".

VERSION := $(shell sed -n 's/^MODULE_VERSION("\(.*\)");/\1/p' chardev.c)
KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL ?= stock
JOBS := -j$(shell nproc)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	    -Wno-missing-field-initializers -Wno-sign-compare $(WERROR)
# On 32-bit machines these give dates past 2038. No public type depends on them.
WIDE_TYPES := -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64
USER_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WIDE_TYPES) -DVERSION='"$(VERSION)"' \
	      -I. -Ilib -Iinclude/uapi
COMPILE = $(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) $(if $(filter $(LIBRARY),$^),$(GLIB_LIBS))
BUILD ?= build
LIBRARY := $(BUILD)/libtimewheel.a
MAKEFLAGS += --no-print-directory

# $(call objects,FOLDER...): an object for each C file there
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard $(addsuffix /*.c,$(1))))

LIBRARY_SOURCES := $(wildcard lib/*.c engine/*.c) wheel.c
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/objects/%.o)
# For the zones of calendars. A program that uses no jobs links statically without it.
GLIB_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0))
GLIB_LIBS = $(shell pkg-config --libs glib-2.0)

.PHONY: module tools examples demo shell clean help
.DELETE_ON_ERROR:
.SECONDARY:

module: ## timewheel.ko, for the running kernel or for KDIR=
	@test -f "$(KDIR)/Makefile" || { \
		echo "There are no kernel headers in $(KDIR)."; \
		echo "Install linux-headers-$$(uname -r) (Debian, Ubuntu) or kernel-devel (Fedora),"; \
		echo "or pass KDIR=. 'make demo' needs neither."; exit 1; } >&2
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" modules

tools: $(BUILD)/timewheel $(LIBRARY) $(BUILD)/libtimewheel.so ## the command and the library

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -fPIC -MMD -MP -c -o $@ $<

$(BUILD)/objects/lib/%.o: USER_FLAGS += $(GLIB_FLAGS)
$(LIBRARY): $(LIBRARY_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/libtimewheel.so: $(LIBRARY_OBJECTS) lib/libtimewheel.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,libtimewheel.so.1 \
		-Wl,--version-script=lib/libtimewheel.map -o $@.1 $(filter %.o,$^) $(GLIB_LIBS)
	ln -sf libtimewheel.so.1 $@

CLI_PACKAGES := glib-2.0 json-c sqlite3 zlib
CLI_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(CLI_PACKAGES)))
CLI_LIBS = $(shell pkg-config --libs $(CLI_PACKAGES)) -lcsv -pthread

$(addprefix $(BUILD)/objects/,cli/%.o program/%.o server/%.o store/%.o): USER_FLAGS += $(CLI_FLAGS)
$(BUILD)/timewheel: LDLIBS += $(CLI_LIBS)
$(BUILD)/timewheel: $(call objects,cli cli/* program server store) $(LIBRARY)
	$(LINK)

EXAMPLES := $(addprefix $(BUILD)/examples/,orders orders-demo idle idle-demo order-timeout)
examples: $(EXAMPLES) ## the examples

$(BUILD)/examples/orders: $(addprefix $(BUILD)/objects/examples/orders/,main.o orders.o)
$(BUILD)/examples/orders-demo: $(addprefix $(BUILD)/objects/examples/orders/,demo.o orders.o)
$(BUILD)/examples/orders $(BUILD)/examples/orders-demo: LDLIBS += -lsqlite3
$(BUILD)/examples/idle: $(BUILD)/objects/examples/idle/server.o
$(BUILD)/examples/idle-demo: $(BUILD)/objects/examples/idle/demo.o
$(BUILD)/examples/order-timeout: $(BUILD)/objects/examples/testing/order_timeout.o
$(EXAMPLES): $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) $(LIBRARY) $(LDLIBS) $(GLIB_LIBS)

JOB ?= tour
demo: ## a tour in a throwaway guest; or JOB=orders, idle, recurring, power-cut or hosts
	@test -f examples/$(JOB)/demo.sh || test -f examples/$(JOB)/demo.py || \
		{ echo "JOB is one of tour, orders, idle, recurring, power-cut and hosts." >&2; exit 1; }
	@scripts/packages guest examples
	@$(MAKE) -s $(JOBS) tools examples
ifeq ($(JOB),power-cut)
	@KERNEL=$(KERNEL) examples/power-cut/demo.sh
else ifeq ($(JOB),hosts)
	@scripts/packages hosts
	@$(MAKE) -s $(JOBS) postgres
	@KERNEL=$(KERNEL) examples/hosts/demo.py
else
	@tests/guest/run --kernel $(KERNEL) --icount --timeout 3600 --with examples \
		--with $(BUILD)/examples \
		$(if $(filter recurring,$(JOB)),--with python3 --with /usr/share/zoneinfo/Europe) \
		examples/$(JOB)/demo.sh
endif

# Kept wheels last from one shell to the next, with the kernels that can use a disk.
SHELL_DISK ?= $(if $(filter stock 6.1 rt,$(KERNEL)),$(BUILD)/shell.img)
shell: ## a root prompt in a guest with the module loaded; KERNEL= picks its kernel
	@scripts/packages guest
	@$(MAKE) -s $(JOBS) tools
	@tests/guest/run --kernel $(KERNEL) $(addprefix --disk ,$(SHELL_DISK))

include packaging/install.mk tests/tests.mk bench/bench.mk bindings/python/python.mk
include bindings/node/node.mk postgres/postgres.mk dashboard/dashboard.mk
include bindings/java/java.mk bindings/java/netty/netty.mk
include tests/platforms/platforms.mk

clean: ## remove what was built, but not the cached kernels
	$(RM) -r $(BUILD) *.ko *.o *.mod.c .*.cmd .*.o Module.symvers modules.order \
		$(filter-out go.mod,$(wildcard *.mod)) \
		$(foreach folder,device engine,$(folder)/*.o $(folder)/.*.cmd)

help: ## this list
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 17

-include $(wildcard $(BUILD)/objects/*.d $(BUILD)/objects/*/*.d $(BUILD)/objects/*/*/*.d)
