# SPDX-License-Identifier: MIT
# timewheel-postgres. It is apart from "tools", so that only its users need libpq.

.PHONY: postgres install-postgres uninstall-postgres

POSTGRES_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libpq)) \
		 -I$(BUILD)/objects/postgres
SCHEMAS := $(patsubst %,$(BUILD)/objects/postgres/schema-%.inc,1 2)

postgres: $(BUILD)/timewheel-postgres ## the relay for several hosts, which needs libpq

# Each line becomes a C string.
$(BUILD)/objects/postgres/schema-1.inc: postgres/schema/1.sql
$(BUILD)/objects/postgres/schema-2.inc: $(sort $(wildcard postgres/schema/2/*.sql))
$(SCHEMAS):
	@mkdir -p $(@D)
	sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/; $$s/$$/,/' $^ >$@

$(BUILD)/objects/postgres/schema.o user-flags: $(SCHEMAS)
$(BUILD)/objects/postgres/%.o: USER_FLAGS += $(CLI_FLAGS) $(POSTGRES_FLAGS)
user-flags: USER_FLAGS += $(POSTGRES_FLAGS)
$(BUILD)/timewheel-postgres: LDLIBS += $(shell pkg-config --libs libpq json-c zlib) -pthread
# Of the server it has all but what stands on SQLite.
$(BUILD)/timewheel-postgres: $(filter-out %/server.o,$(call objects,postgres program server)) \
		$(BUILD)/objects/store/spool.o $(LIBRARY)
	$(LINK)

POSTGRES_INSTALLED := \
	755:$(BUILD)/timewheel-postgres:$(PREFIX)/bin/timewheel-postgres \
	644:man/timewheel-postgres.1:$(PREFIX)/share/man/man1/timewheel-postgres.1 \
	644:postgres/timewheel-postgres@.service.in:$(PREFIX)/lib/systemd/system/timewheel-postgres@.service \
	644:postgres/timewheel-postgres@.user.service.in:$(PREFIX)/lib/systemd/user/timewheel-postgres@.service \
	644:postgres/sysusers.conf:$(PREFIX)/lib/sysusers.d/timewheel-postgres.conf \
	$(foreach file,$(wildcard postgres/examples/*), \
		644:$(file):$(PREFIX)/share/doc/timewheel-postgres/examples/$(notdir $(file)))

install-postgres: postgres ## the relay, its manual and its units, under DESTDIR and PREFIX
	$(call install_files,$(POSTGRES_INSTALLED))

uninstall-postgres:
	$(call remove_files,$(POSTGRES_INSTALLED))
