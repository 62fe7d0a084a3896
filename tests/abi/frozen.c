// SPDX-License-Identifier: MIT
/*
 * A program as built against version 2 of the interface, for 64 and 32 bits. It
 * spells out what that header said, and must keep working unchanged.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define HOUR 3600000000000

static void use_timers(int fd)
{
	uint64_t settings[8] = { 2000000, HOUR, 100 }, status[32], record[32];
	uint64_t set[5] = { 1, 7, 1000000, HOUR, 1ULL << 63 }, ack[5] = { 3 | 8 << 16, 7 };
	uint64_t find[8] = { (uintptr_t)record, sizeof(record) | 1ULL << 32, 0, 7 }, event[6];
	uint64_t walk[8] = { (uintptr_t)record, sizeof(record) | 2ULL << 32 };

	assert(ioctl(fd, 0x4040d707, settings) == 0);
	assert(write(fd, set, sizeof(set)) == 40);
	assert(read(fd, event, sizeof(event)) == 48);
	assert(event[0] == 7 && event[1] == 1ULL << 63 && event[4] == (1 | 1ULL << 32));
	ack[4] = event[3];
	assert(write(fd, ack, sizeof(ack)) == 40);

	assert(ioctl(fd, 0xc040d70a, find) == 1 && record[4] == event[2] + HOUR);
	assert(ioctl(fd, 0xc040d70b, walk) == 1 && record[6] == HOUR);
	assert(ioctl(fd, 0xd706) == 0);
	assert(ioctl(fd, 0x8100d715, status) == 0 && status[2] == 2000000 && status[16] == 1);
}

static void administer(int fd)
{
	uint64_t create[16] = { 'a' }, set_max[8] = { 'a', [5] = 9 }, destroy[8] = { 'a' };
	uint64_t user[34] = {};
	int own = open("/dev/timewheel", O_RDONLY);

	assert(ioctl(fd, 0x4080d710, create) == 0 && access("/dev/timewheels/a", F_OK) == 0);
	assert(ioctl(fd, 0x4040d712, set_max) == 0);
	assert(ioctl(fd, 0x4040d711, destroy) == 0);
	assert(ioctl(fd, 0xc110d713, user) == 0 && user[3] == 2);
	close(own);
}

int main(void)
{
	int fd = open("/dev/timewheel", O_RDWR);
	uint32_t binary = 1, version = 0;

	assert(ioctl(fd, 0x8004d702, &version) == 0 && version >= 2);
	assert(ioctl(fd, 0x4004d701, &binary) == 0);
	use_timers(fd);
	administer(fd);
	return 0;
}
