# SPDX-License-Identifier: MIT
# The addon for the checkout's own tests. A user's npm runs build.js by itself.

# Any Node that is there will do, and Debian's would conflict with it.
.PHONY: node-tools
node-tools:
	@command -v npm >/dev/null || scripts/packages node

lint: node-tools
user-flags: USER_FLAGS += -idirafter $(shell node -p 'path.resolve(process.execPath, "../../include/node")')

test-programs: build/node/timewheel.node
build/node/timewheel.node: $(wildcard bindings/node/addon/*) bindings/node/build.js $(LIBRARY) \
		| node-tools
	CFLAGS='$(CFLAGS) $(WARNINGS)' node bindings/node/build.js $(LIBRARY)
