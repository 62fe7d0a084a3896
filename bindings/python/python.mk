# SPDX-License-Identifier: MIT

.PHONY: python python-package

PYTHON ?= /usr/bin/python3

python: ## the Python package, for PYTHONPATH=build/python
	@scripts/packages python
	@$(MAKE) python-package

python-package:
	@mkdir -p $(BUILD)
	@(cd bindings/python && $(PYTHON) setup.py build_py -d $(abspath $(BUILD))/python \
		build_ext -b $(abspath $(BUILD))/python -t $(abspath $(BUILD))/objects/python) \
		>$(BUILD)/python.log 2>&1 || { cat $(BUILD)/python.log >&2; exit 1; }

test-programs: python-package
