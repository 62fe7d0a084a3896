# SPDX-License-Identifier: MIT
"""What tests/run runs."""
