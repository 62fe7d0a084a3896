# SPDX-License-Identifier: MIT

.PHONY: test-platforms
test-platforms: ## the device on arm64, old and new kernels and 8 CPUs; clang; 32 bits; test-install
	@scripts/packages guest examples test platforms deb install
	@$(MAKE) -s $(JOBS) tools examples $(addprefix $(BUILD)/tests/,device storm)
	@tests/run $(OWN_KERNEL) platforms
