# SPDX-License-Identifier: MIT
# The addon for the checkout's own tests. A user's npm runs build.js by itself.

test-programs: build/node/timewheel.node
build/node/timewheel.node: $(wildcard bindings/node/addon/*) bindings/node/build.js $(LIBRARY)
	@command -v npm >/dev/null || scripts/packages node
	CFLAGS='$(CFLAGS) $(WARNINGS)' node bindings/node/build.js $(LIBRARY)
