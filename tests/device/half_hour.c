// SPDX-License-Identifier: MIT
#include "timing.h"

TEST(thirty_minutes_is_exact_to_a_tick)
{
	assert_exact_at(30 * MINUTE);
}
