// SPDX-License-Identifier: MIT
/*
 * Usage: orders DATABASE WHEEL [MS_TO_PAY MS_TO_RATE]
 *
 * Takes "place OID", "pay OID", "finish OID" and "rate OID STARS" on standard
 * input, answers each with "yes" or "no", and expires orders until it is
 * killed. Make the wheel first: timewheel create orders --lease 30s
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "orders.h"

static void *expire_orders(void *argument)
{
	struct shop *shop = argument;
	struct timewheel_event event;

	shop_recover(shop);
	for (;;) {
		int count = timewheel_read(shop->wheel, &event, 1);

		if (count > 0)
			shop_expire(shop, &event);
		else if (count != -EINTR)
			errx(1, "wheel: %s", strerror(-count));
	}
}

static bool serve(struct shop *shop, char *line)
{
	const char *verb = strsep(&line, " ");
	char *rest = line ? line : "";
	long long oid = strtoll(rest, &rest, 10);
	long stars = strtol(rest, &rest, 10);

	if (oid <= 0 || rest[strspn(rest, " \r\n")])
		return false;
	if (strcmp(verb, "place") == 0)
		return order_place(shop, oid);
	if (strcmp(verb, "pay") == 0)
		return order_pay(shop, oid);
	if (strcmp(verb, "finish") == 0)
		return order_finish(shop, oid);
	return strcmp(verb, "rate") == 0 && stars >= 1 && stars <= 5 &&
	       order_rate(shop, oid, (int)stars);
}

int main(int argc, char **argv)
{
	struct shop shops[2];	/* a connection for each thread */
	char *line = NULL;
	pthread_t expirer;
	size_t size = 0;

	if (argc != 3 && argc != 5)
		errx(2, "usage: orders DATABASE WHEEL [MS_TO_PAY MS_TO_RATE]");
	for (int i = 0; i < 2; i++) {
		shop_open(&shops[i], argv[1], argv[2]);
		if (argc == 5) {
			shops[i].time_to_pay = atoll(argv[3]) * (int64_t)TIMEWHEEL_MILLISECOND;
			shops[i].time_to_rate = atoll(argv[4]) * (int64_t)TIMEWHEEL_MILLISECOND;
		}
	}
	if (pthread_create(&expirer, NULL, expire_orders, &shops[1]))
		errx(1, "cannot start a thread");

	setlinebuf(stdout);
	while (getline(&line, &size, stdin) > 0)
		puts(serve(&shops[0], line) ? "yes" : "no");
	free(line);
	return pthread_join(expirer, NULL);
}
