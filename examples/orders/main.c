// SPDX-License-Identifier: MIT
/*
 * Usage: orders DATABASE WHEEL MAILER [MS_TO_PAY MS_TO_RATE]
 *
 * Takes "place OID [EMAIL]", "pay OID", "finish OID" and "rate OID STARS" on
 * standard input, answers each with "yes" or "no", and expires orders until it
 * is killed. Make the wheel first:
 *
 *   timewheel create orders --attempts 3 --backoff 1m
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "orders.h"

#define BLANKS		" \r\n"
#define EMAIL_MAX	254

static void *expire_orders(void *argument)
{
	struct shop *shop = argument;
	struct timewheel_job *job;

	shop_recover(shop);
	for (;;) {
		int count = timewheel_take_jobs(shop->wheel, &job, 1);

		if (count > 0)
			shop_expire(shop, job);
		else if (count != -EINTR)
			errx(1, "wheel: %s", strerror(-count));
		free(job);
	}
}

/* It goes into a key or to the mailer, which must not take it for an option. */
static bool is_word(const char *text, size_t most)
{
	for (const char *at = text; *at; at++)
		if (!isgraph((unsigned char)*at))
			return false;
	return *text != '-' && strlen(text) <= most;
}

static bool serve(struct shop *shop, char *line)
{
	const char *verb = strtok(line, BLANKS), *oid = strtok(NULL, BLANKS);
	const char *detail = strtok(NULL, BLANKS) ?: "";

	if (!oid || !is_word(oid, OID_MAX) || !is_word(detail, EMAIL_MAX) || strtok(NULL, BLANKS))
		return false;
	if (strcmp(verb, "place") == 0)
		return order_place(shop, oid, detail);
	if (strcmp(verb, "pay") == 0)
		return order_pay(shop, oid);
	if (strcmp(verb, "finish") == 0)
		return order_finish(shop, oid);
	return strcmp(verb, "rate") == 0 && *detail >= '1' && *detail <= '5' && !detail[1] &&
	       order_rate(shop, oid, *detail - '0');
}

/* Not by stdio: an exit() in the other thread could flush the same answer a second time. */
static void answer(const char *line)
{
	if (write(STDOUT_FILENO, line, strlen(line)) < 0)
		err(1, "standard output");
}

int main(int argc, char **argv)
{
	struct shop shops[2];	/* a connection for each thread */
	char *line = NULL;
	pthread_t expirer;
	size_t size = 0;

	if (argc != 4 && argc != 6)
		errx(2, "usage: orders DATABASE WHEEL MAILER [MS_TO_PAY MS_TO_RATE]");
	for (int i = 0; i < 2; i++) {
		shop_open(&shops[i], argv[1], argv[2]);
		shops[i].mailer = argv[3];
		if (argc == 6) {
			shops[i].time_to_pay = atoll(argv[4]) * (int64_t)TIMEWHEEL_MILLISECOND;
			shops[i].time_to_rate = atoll(argv[5]) * (int64_t)TIMEWHEEL_MILLISECOND;
		}
	}
	if (pthread_create(&expirer, NULL, expire_orders, &shops[1]))
		errx(1, "cannot start a thread");

	while (getline(&line, &size, stdin) > 0)
		answer(serve(&shops[0], line) ? "yes\n" : "no\n");
	free(line);
	return pthread_join(expirer, NULL);
}
