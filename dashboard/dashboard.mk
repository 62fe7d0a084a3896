# SPDX-License-Identifier: MIT
# timewheel-dashboard. It is apart from "tools", so that only its users need a web server.

.PHONY: dashboard demo-dashboard install-dashboard uninstall-dashboard

# Chart.js 3, which is built into the program with the page's own files.
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
WEB_FILES := $(wildcard dashboard/web/*)
DASHBOARD_PACKAGES := gio-2.0 json-c libmicrohttpd
DASHBOARD_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(DASHBOARD_PACKAGES)))

dashboard: ## the web page; it installs libmicrohttpd and Chart.js if they are missing
	@scripts/packages dashboard
	@$(MAKE) -s $(if $(filter -j%,$(MAKEFLAGS)),,$(JOBS)) $(BUILD)/timewheel \
		$(BUILD)/timewheel-dashboard

demo-dashboard: dashboard ## that, on a shop that is at work, with no module
	@PATH=$(abspath $(BUILD)):$$PATH examples/dashboard/demo.py

$(BUILD)/objects/dashboard/web.c: $(WEB_FILES) $(CHART_JS)
	@mkdir -p $(@D)
	{ echo '<gresources><gresource prefix="/web">'; \
	  printf '<file alias="%s">%s</file>\n' $(foreach file,$^,$(notdir $(file)) $(file)); \
	  echo '</gresource></gresources>'; } >$(@D)/web.xml
	glib-compile-resources --generate-source --target=$@ $(@D)/web.xml
$(BUILD)/objects/dashboard/web.o: $(BUILD)/objects/dashboard/web.c
	$(CC) $(DASHBOARD_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/objects/dashboard/%.o: USER_FLAGS += $(DASHBOARD_FLAGS)
user-flags: USER_FLAGS += $(DASHBOARD_FLAGS)
$(BUILD)/timewheel-dashboard: LDLIBS += $(shell pkg-config --libs $(DASHBOARD_PACKAGES)) -pthread
$(BUILD)/timewheel-dashboard: $(call objects,dashboard) $(BUILD)/objects/dashboard/web.o \
		$(BUILD)/objects/program/messages.o $(LIBRARY)
	$(LINK)

DASHBOARD_INSTALLED := \
	755:$(BUILD)/timewheel-dashboard:$(PREFIX)/bin/timewheel-dashboard \
	644:man/timewheel-dashboard.1:$(PREFIX)/share/man/man1/timewheel-dashboard.1

install-dashboard: $(BUILD)/timewheel-dashboard ## it and its manual, under DESTDIR and PREFIX
	$(call install_files,$(DASHBOARD_INSTALLED))

uninstall-dashboard:
	$(call remove_files,$(DASHBOARD_INSTALLED))
