# SPDX-License-Identifier: MIT
# The timer for Netty. It has a native library of its own, so it needs no other jar of ours.

NETTY_BUILD := $(JAVA_BUILD)/netty
NETTY_JAR ?= /usr/share/java/netty-common.jar
NETTY_SOURCES := $(wildcard bindings/java/netty/src/timewheel/netty/*.java)
NETTY_LOADER := $(NETTY_BUILD)/NativeLibrary.java
NETTY_HEADER := $(NETTY_BUILD)/include/timewheel_netty_Engine.h

user-flags: USER_FLAGS += -isystem $(dir $(NETTY_HEADER))

$(NETTY_LOADER): bindings/java/src/timewheel/NativeLibrary.java
	@mkdir -p $(@D)
	sed 's/^package timewheel;/package timewheel.netty;/' $< >$@

$(NETTY_HEADER): $(NETTY_SOURCES) $(NETTY_LOADER)
	$(RM) -r $(NETTY_BUILD)/classes
	$(JAVAC) -cp $(NETTY_JAR) -d $(NETTY_BUILD)/classes -h $(@D) $^
	touch $@

java java-programs: $(JAVA_BUILD)/timewheel-netty.jar
$(JAVA_BUILD)/timewheel-netty.jar: bindings/java/netty/jni/engine.c $(NETTY_HEADER) $(LIBRARY)
	mkdir -p $(NETTY_BUILD)/classes/$(JAVA_NATIVE)
	$(COMPILE) $(JNI_FLAGS) -I$(dir $(NETTY_HEADER)) $(LDFLAGS) -fPIC -shared -pthread -s \
		-Wl,--no-undefined,--exclude-libs,ALL $< $(LIBRARY) \
		-o $(NETTY_BUILD)/classes/$(JAVA_NATIVE)/libtimewheel-netty.so
	install -m 644 LICENSES/MIT $(NETTY_BUILD)/classes/META-INF/LICENSE
	echo 'Automatic-Module-Name: timewheel.netty' >$(NETTY_BUILD)/manifest
	$(JAR) -cfm $@ $(NETTY_BUILD)/manifest -C $(NETTY_BUILD)/classes .

# A real client for the tests. Debian 12 cannot install it, since a version in its needs is wrong.
HTTP_CLIENT := $(BUILD)/async-http-client
$(HTTP_CLIENT):
	scripts/unpack $@ libasync-http-client-java libnetty-reactive-streams-java \
		libreactive-streams-java libslf4j-java libactivation-java
NETTY_TEST_PATH = $(NETTY_JAR):$(HTTP_CLIENT)/usr/share/java/*

java-programs: $(NETTY_BUILD)/tests.built
$(NETTY_BUILD)/tests.built: $(wildcard bindings/java/netty/tests/*.java) \
		$(JAVA_BUILD)/timewheel-netty.jar $(JAVA_BUILD)/tap/Tap.class | $(HTTP_CLIENT)
	$(JAVAC) -cp '$(JAVA_BUILD)/timewheel-netty.jar:$(NETTY_TEST_PATH):$(JUNIT)' \
		-d $(NETTY_BUILD)/tests $(filter %.java,$^)
	touch $@
