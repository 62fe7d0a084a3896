# SPDX-License-Identifier: MIT
# Installation and packages.

.PHONY: install uninstall install-module uninstall-module install-dkms-source deb rpm
.PHONY: refuse-first-module

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions
FILL_IN := sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|'

# MODE:SOURCE:DESTINATION. A source that ends in .in has the paths filled in.
INSTALLED := \
	755:$(BUILD)/timewheel:$(PREFIX)/bin/timewheel \
	644:$(LIBRARY):$(LIBDIR)/libtimewheel.a \
	644:$(BUILD)/libtimewheel.so.1:$(LIBDIR)/libtimewheel.so.1 \
	644:lib/timewheel.pc.in:$(LIBDIR)/pkgconfig/timewheel.pc \
	644:lib/timewheel.h:$(PREFIX)/include/timewheel.h \
	644:include/uapi/linux/timewheel.h:$(PREFIX)/include/linux/timewheel.h \
	$(foreach n,1 3 4,644:man/timewheel.$(n):$(PREFIX)/share/man/man$(n)/timewheel.$(n)) \
	644:packaging/completion.bash:$(PREFIX)/share/bash-completion/completions/timewheel \
	644:packaging/completion.zsh:$(ZSH_COMPLETIONS)/_timewheel \
	644:packaging/udev.rules:$(PREFIX)/lib/udev/rules.d/60-timewheel.rules \
	644:packaging/sysusers.conf:$(PREFIX)/lib/sysusers.d/timewheel.conf \
	644:packaging/modules-load.conf:$(PREFIX)/lib/modules-load.d/timewheel.conf \
	$(foreach unit,timewheel@.service timewheel-keeper@.service, \
		644:packaging/$(unit).in:$(PREFIX)/lib/systemd/system/$(unit)) \
	644:packaging/timewheel-serve@.service.in:$(PREFIX)/lib/systemd/user/timewheel-serve@.service \
	$(foreach file,$(wildcard packaging/prometheus/*), \
		644:$(file):$(PREFIX)/share/doc/timewheel/examples/$(notdir $(file))) \
	755:packaging/timewheel-unit:$(PREFIX)/libexec/timewheel-unit

install_files = @set -e; for entry in $(1); do \
		source=$${entry\#*:}; to="$(DESTDIR)$${source\#*:}"; source=$${source%%:*}; \
		echo "install $$to"; \
		install -D -m $${entry%%:*} $$source "$$to"; \
		case $$source in *.in) $(FILL_IN) $$source >"$$to" ;; esac; \
	done
remove_files = @for entry in $(1); do rm -fv "$(DESTDIR)$${entry\#\#*:}"; done

# Under DESTDIR nothing is replaced yet, and the package refuses when its time comes.
install install-module install-dkms-source install-postgres: refuse-first-module
refuse-first-module:
	@test -n "$(DESTDIR)" || packaging/refuse-first-module

install: tools ## the tools, headers, manuals and system files, under DESTDIR and PREFIX
	$(call install_files,$(INSTALLED))
	ln -sf libtimewheel.so.1 "$(DESTDIR)$(LIBDIR)/libtimewheel.so"
	@test -n "$(DESTDIR)" || echo "To finish, as root: ldconfig && systemd-sysusers"

uninstall: ## remove what install put there
	$(call remove_files,$(INSTALLED))
	$(RM) "$(DESTDIR)$(LIBDIR)/libtimewheel.so"

install-module: module ## timewheel.ko into /lib/modules, for one kernel and without DKMS
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" INSTALL_MOD_PATH="$(DESTDIR)" modules_install
	test -n "$(DESTDIR)" || depmod -a

uninstall-module: ## remove that, for the running kernel
	$(RM) -v $(foreach folder,extra updates, \
		"$(DESTDIR)/lib/modules/$(shell uname -r)/$(folder)"/timewheel.ko*)
	test -n "$(DESTDIR)" || depmod -a

install-dkms-source:
	$(call install_files,644:packaging/dkms.conf.in:/usr/src/timewheel-$(VERSION)/dkms.conf)
	install -D -m 644 -t "$(DESTDIR)/usr/src/timewheel-$(VERSION)" \
		Kbuild $(filter-out %.mod.c,$(wildcard *.[ch]))
	install -D -m 644 -t "$(DESTDIR)/usr/src/timewheel-$(VERSION)/device" device/*.[ch]
	install -D -m 644 -t "$(DESTDIR)/usr/src/timewheel-$(VERSION)/engine" engine/*.[ch]
	install -D -m 644 -t "$(DESTDIR)/usr/src/timewheel-$(VERSION)/include/uapi/linux" \
		include/uapi/linux/timewheel.h

deb: ## Debian packages in build/deb, with the module under DKMS
	@scripts/packages deb
	@packaging/build-deb $(VERSION) $(BUILD)/deb

rpm: ## RPM packages in build/rpm, likewise, and their source package
	@scripts/packages rpm
	@packaging/build-rpm $(VERSION) $(BUILD)/rpm
