// SPDX-License-Identifier: MIT
/* Runs: all on stock+icount */
#include "timing.h"

TEST(forty_eight_hours_is_exact_to_a_tick)
{
	assert_exact_at(48 * HOUR);
}
