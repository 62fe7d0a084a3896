# SPDX-License-Identifier: MIT
# The Java package. netty/netty.mk adds its jar to "java", and its tests
# to "java-programs".

.PHONY: java java-install java-programs

JAVA_BUILD := $(BUILD)/java
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
JNI_FLAGS = -isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux
# Where NativeLibrary looks in a jar.
JAVA_NATIVE = META-INF/native/$(shell $(JAVA_HOME)/bin/java -XshowSettings:properties -version \
	2>&1 | sed -n 's/^ *os.arch = //p')
JAVA_TOOL_FLAGS := -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC
# Inline concatenation spares every program the start of java.lang.invoke.
JAVAC = $(JAVA_HOME)/bin/javac $(JAVA_TOOL_FLAGS) --release 17 -encoding UTF-8 -g \
	-XDstringConcat=inline
JAR = $(JAVA_HOME)/bin/jar $(JAVA_TOOL_FLAGS)

user-flags: USER_FLAGS += $(JNI_FLAGS)

java: ## the Java package and the timer for Netty, as jars in build/java
java: $(JAVA_BUILD)/timewheel.jar

JAVA_SOURCES := $(wildcard bindings/java/src/timewheel/*.java)
JNI_OBJECTS := $(call objects,bindings/java/jni)

$(JNI_OBJECTS): USER_FLAGS += $(JNI_FLAGS)
$(JNI_OBJECTS): $(wildcard bindings/java/jni/*.h lib/*.h) | java-tools

.PHONY: java-tools
java-tools:
	@test -f $(JAVA_HOME)/include/jni.h || { echo 'This needs a JDK, 17 or later, in JAVA_HOME' \
		'or the PATH. "scripts/packages jdk" installs one on Debian.' >&2; exit 1; }

# A wheel that was never closed may have a thread in it, so it is never unloaded.
$(JAVA_BUILD)/libtimewheel-jni.so: $(JNI_OBJECTS) $(LIBRARY) bindings/java/jni/exports.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-z,nodelete,-z,defs,--strip-debug \
		-Wl,--version-script=$(filter %.map,$^) -o $@ $(filter-out %.map,$^) $(GLIB_LIBS)

$(JAVA_BUILD)/timewheel.jar: $(JAVA_SOURCES) $(JAVA_BUILD)/libtimewheel-jni.so
	$(RM) -r $(JAVA_BUILD)/classes
	$(JAVAC) -d $(JAVA_BUILD)/classes $(JAVA_SOURCES)
	install -D -m 644 -t $(JAVA_BUILD)/classes/$(JAVA_NATIVE) $(filter %.so,$^)
	install -m 644 LICENSES/MIT $(JAVA_BUILD)/classes/META-INF/LICENSE
	printf 'Automatic-Module-Name: timewheel\nImplementation-Version: $(VERSION)\n' >$@.manifest
	$(JAR) -cfm $@ $@.manifest -C $(JAVA_BUILD)/classes .

# For the class path of tests. It needs $(JAVA_BUILD)/tap/Tap.class.
JUNIT := $(JAVA_BUILD)/junit/*
JUNIT_JARS := $(patsubst %,/usr/share/java/%.jar,apiguardian-api opentest4j univocity-parsers \
	$(addprefix junit-jupiter-,api engine params) \
	$(addprefix junit-platform-,commons engine launcher))

java-programs: $(JAVA_BUILD)/tap/Tap.class
$(JAVA_BUILD)/tap/Tap.class: bindings/java/tap/Tap.java
	@mkdir -p $(JAVA_BUILD)/junit
	ln -sf $(JUNIT_JARS) $(JAVA_BUILD)/junit
	$(JAVAC) -cp '$(JUNIT)' -d $(@D) $<

# The tests, the example and the driver for bindings/tests.
java-programs: $(JAVA_BUILD)/tests/built
$(JAVA_BUILD)/tests/built: $(wildcard $(addprefix bindings/java/,examples/*.java \
		tests/timewheel/*.java driver/timewheel/*.java)) $(JAVA_BUILD)/timewheel.jar \
		$(JAVA_BUILD)/tap/Tap.class
	$(RM) -r $(@D)
	$(JAVAC) -cp '$(JAVA_BUILD)/timewheel.jar:$(JUNIT):/usr/share/java/gson.jar' -d $(@D) \
		$(filter %.java,$^)
	touch $@

MAVEN_REPOSITORY ?= $(HOME)/.m2/repository

# $(call maven-install,ARTIFACT,POM_TEMPLATE,SOURCE_FOLDER): in the template, @VERSION@ is replaced
define maven-install
	folder="$(MAVEN_REPOSITORY)/timewheel/$(1)/$(VERSION)" && \
	install -D -m 644 $(JAVA_BUILD)/$(1).jar "$$folder/$(1)-$(VERSION).jar" && \
	sed 's/@VERSION@/$(VERSION)/' $(2) >"$$folder/$(1)-$(VERSION).pom" && \
	$(JAR) -cf "$$folder/$(1)-$(VERSION)-sources.jar" -C $(3) .
endef

java-install: java ## both jars, into ~/.m2/repository or MAVEN_REPOSITORY=
	$(call maven-install,timewheel,bindings/java/pom.xml.in,bindings/java/src)
	$(call maven-install,timewheel-netty,bindings/java/netty/pom.xml.in,bindings/java/netty/src)
