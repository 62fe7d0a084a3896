// SPDX-License-Identifier: MIT
/* Leases in the text protocol. */
#include "harness.h"

TEST(text_carries_receipts)
{
	int fd = open_text(DEVICE, O_RDWR);
	char receipt[24], line[64];
	int length = 0, fields;

	assert_said(fd, "config lease=1h\nset 5 0\n");
	fields = sscanf(next_line(fd), "5 data=0 count=1 receipt=%23[0-9] attempt=1\n%n", receipt,
			&length);
	assert_int_equal(fields, 1);
	assert_int_not_equal(length, 0);
	snprintf(line, sizeof(line), "ack 5 receipt=%s existing\n", receipt);
	assert_said(fd, line);
	assert_int_equal(say(fd, line), -ENOENT);
}
