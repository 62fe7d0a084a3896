# SPDX-License-Identifier: MIT
# timewheel-postgres. It is apart from "tools", so that only its users need libpq.

.PHONY: postgres install-postgres uninstall-postgres

POSTGRES_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libpq)) \
		 -I$(BUILD)/objects/postgres
SCHEMAS := $(patsubst postgres/schema/%.sql,$(BUILD)/objects/postgres/schema-%.inc, \
		$(wildcard postgres/schema/*.sql))

postgres: $(BUILD)/timewheel-postgres ## the relay for several hosts, which needs libpq

# Each line becomes a C string.
$(BUILD)/objects/postgres/schema-%.inc: postgres/schema/%.sql
	@mkdir -p $(@D)
	sed 's/[\\"]/\\&/g; s/.*/"&\\n"/; $$s/$$/,/' $< >$@

$(BUILD)/objects/postgres/schema.o user-flags: $(SCHEMAS)
$(BUILD)/objects/postgres/%.o: USER_FLAGS += $(GLIB_FLAGS) $(POSTGRES_FLAGS)
user-flags: USER_FLAGS += $(POSTGRES_FLAGS)
$(BUILD)/timewheel-postgres: LDLIBS += $(shell pkg-config --libs libpq) -pthread
$(BUILD)/timewheel-postgres: $(call objects,postgres program) $(LIBRARY)
	$(LINK)

POSTGRES_INSTALLED := \
	755:$(BUILD)/timewheel-postgres:$(PREFIX)/bin/timewheel-postgres \
	644:man/timewheel-postgres.1:$(PREFIX)/share/man/man1/timewheel-postgres.1 \
	644:postgres/timewheel-postgres@.service.in:$(PREFIX)/lib/systemd/system/timewheel-postgres@.service \
	644:postgres/sysusers.conf:$(PREFIX)/lib/sysusers.d/timewheel-postgres.conf \
	$(foreach file,$(wildcard postgres/examples/*), \
		644:$(file):$(PREFIX)/share/doc/timewheel-postgres/examples/$(notdir $(file)))

install-postgres: postgres ## the relay, its manual and its unit, under DESTDIR and PREFIX
	$(call install_files,$(POSTGRES_INSTALLED))

uninstall-postgres:
	$(call remove_files,$(POSTGRES_INSTALLED))
