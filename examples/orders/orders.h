/* SPDX-License-Identifier: MIT */
/*
 * A delay queue in place of a cron scan. An order unpaid after 30 minutes is
 * cancelled, and its customer is told. A finished order unrated after 48 hours
 * gets five stars.
 */
#ifndef ORDERS_H
#define ORDERS_H

#include <sqlite3.h>
#include <stdbool.h>
#include <timewheel.h>

#define OID_MAX	64

struct shop {
	sqlite3 *db;
	struct timewheel *wheel;	/* NULL keeps no timers */
	char *mailer;			/* a program that takes EMAIL and OID */
	int64_t time_to_pay, time_to_rate;
};

/* Times in the database are nanoseconds since 1970. */
int64_t wall_clock(void);

/* Any failure ends the process, which is safe at every point. */
void shop_open(struct shop *shop, const char *database, const char *wheel);

/* Each is false if the order is not in the state for it. @email may be empty. */
bool order_place(struct shop *shop, const char *oid, const char *email);
bool order_pay(struct shop *shop, const char *oid);
bool order_finish(struct shop *shop, const char *oid);
bool order_rate(struct shop *shop, const char *oid, int stars);

/* For the process that reads the wheel: once at its start, and for each event. */
void shop_recover(struct shop *shop);
bool shop_expire(struct shop *shop, const struct timewheel_job *job);

#endif
