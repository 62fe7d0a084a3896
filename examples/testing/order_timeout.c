// SPDX-License-Identifier: MIT
/*
 * A unit test of a shop that cancels an order left unpaid for 30 minutes. It
 * needs no module and no root, and does not wait.
 *
 * The shop is handed its wheel. In production that is timewheel_open_named();
 * here it is an in-process wheel whose clock the test moves.
 */
#undef NDEBUG
#include <assert.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <timewheel.h>

#define TIME_TO_PAY	(30 * TIMEWHEEL_MINUTE)
#define ORDERS		4

struct shop {
	struct timewheel *wheel;
	enum { NONE, UNPAID, PAID, CANCELLED } orders[ORDERS];
};

static int must(int result)
{
	if (result < 0)
		errx(1, "%s", strerror(-result));
	return result;
}

static void place(struct shop *shop, int order)
{
	must(timewheel_set(shop->wheel, order, TIME_TO_PAY, 0, 0, 0));
	shop->orders[order] = UNPAID;
}

static void pay(struct shop *shop, int order)
{
	if (shop->orders[order] != UNPAID)
		return;
	shop->orders[order] = PAID;
	must(timewheel_cancel(shop->wheel, order, 0));
}

/* The shop's event loop calls this when timewheel_fd() is readable. */
static void cancel_overdue(struct shop *shop)
{
	struct timewheel_event event;
	int result;

	while ((result = timewheel_read(shop->wheel, &event, 1)) != -EAGAIN) {
		must(result);
		shop->orders[event.id] = CANCELLED;
	}
}

/* The test */

static void let_pass(struct shop *shop, uint64_t ns)
{
	must(timewheel_advance(shop->wheel, ns));
	cancel_overdue(shop);
}

int main(void)
{
	struct shop shop = {};

	must(timewheel_open_in_process(&shop.wheel, NULL,
				       TIMEWHEEL_OPEN_NONBLOCK | TIMEWHEEL_OPEN_MANUAL_CLOCK));
	place(&shop, 1);
	place(&shop, 2);

	let_pass(&shop, TIME_TO_PAY - 1);
	assert(shop.orders[1] == UNPAID && shop.orders[2] == UNPAID);
	puts("a nanosecond before 30 minutes, both orders are open");

	pay(&shop, 1);
	let_pass(&shop, 1);
	assert(shop.orders[1] == PAID && shop.orders[2] == CANCELLED);
	puts("at 30 minutes, the unpaid one is cancelled");

	pay(&shop, 2);
	let_pass(&shop, 2 * TIMEWHEEL_DAY);
	assert(shop.orders[1] == PAID && shop.orders[2] == CANCELLED);
	puts("two days later, nothing has changed");

	timewheel_close(shop.wheel);
	return 0;
}
