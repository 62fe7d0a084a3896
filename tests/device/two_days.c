// SPDX-License-Identifier: MIT
#include "timing.h"

TEST(forty_eight_hours_is_exact_to_a_tick)
{
	assert_exact_at(48 * HOUR);
}
