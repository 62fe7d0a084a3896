// SPDX-License-Identifier: MIT
/* Runs: test on stock+icount; all on 6.1+icount rt+icount */
#include "timing.h"

TEST(thirty_minutes_is_exact_to_a_tick)
{
	assert_exact_at(30 * MINUTE);
}
