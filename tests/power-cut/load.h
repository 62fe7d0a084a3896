/* SPDX-License-Identifier: MIT */
/* The guest's half of the test. ledger.py lists the lines that it writes. */
#ifndef TESTS_POWER_CUT_LOAD_H
#define TESTS_POWER_CUT_LOAD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <timewheel.h>

#define WHEEL		"orders"
#define US		1000LL
#define MS		(1000 * US)

/* One thread. Only it changes the orders whose number leaves @number over. */
struct client {
	int number;
	unsigned int seed;
	unsigned int sets;
	char payload[TIMEWHEEL_PAYLOAD_MAX];
};

extern struct timewheel *wheel;

/* ledger.c */
void open_ledger(void);
void record(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check(int result, const char *what);
int64_t wall_clock(void);
void rest(int64_t ns);

/* clients.c */
struct client *new_client(unsigned int boot, unsigned int seed);
void place_all_orders(struct client *client);
void change_an_order(struct client *client);
bool sync_wheel(struct client *client);
void list_wheel(void);
void start_clients(unsigned int seed, bool syncing);
void overflow_the_feed(void);

/* keeper.c */
void start_keeper(const char *command);
void signal_keeper(int signal);
void replace_keeper(int signal);
bool keeper_is(unsigned int state);
void start_watching_keeper(void);

#endif
