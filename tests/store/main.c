// SPDX-License-Identifier: MIT
/*
 * Runs: test on host with 1000; all on host with 50000
 * Needs: build/tests/store
 *
 * Usage: store FLIPS
 *
 * The store's file under chance: bits that flip anywhere, and payloads that come and go.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/vocabulary.h"
#include "store/input.h"
#include "store/log.h"
#include "store/sql.h"

#define TIMERS		120
#define KEYS		3000
#define CHANGES		40000
#define LONGEST		6000
#define MARK		"<%07u>"
#define MARK_SIZE	9

#define require(condition) \
	do { if (!(condition)) errx(1, "line %d: %s", __LINE__, #condition); } while (0)

static struct stored_wheel wheel = { .name = "a", .instance = 1, .restored = true };

/* Its payload is its mark, again and again. The row lasts until the next call. */
static const struct timer_row *row_for(unsigned int key, unsigned int mark, size_t size)
{
	static char text[32], payload[LONGEST + MARK_SIZE + 1];
	static struct timer_row row;
	int64_t deadline = 1800000000 * (int64_t)TIMEWHEEL_SECOND + mark;

	snprintf(text, sizeof(text), "job:%u", key);
	for (size_t at = 0; at < size; at += MARK_SIZE)
		snprintf(payload + at, MARK_SIZE + 1, MARK, mark % 10000000);
	timer_row_make(&row, &wheel, &(struct timewheel_job){
		.key = text, .payload = payload, .payload_size = size, .data = mark,
		.deadline_ns = deadline, .due_ns = deadline,
	});
	return &row;
}

static void open_new(struct store *store, const char *path)
{
	require(!store_claim(store, path, CHECK_ALL) && !store_open_to_write(store, &wheel));
}

static const struct timer_row *numbered_row(unsigned int key)
{
	return row_for(key, key, key % 60 ? key : LONGEST);
}

/* Returns how many it has. Each must be as it was written. */
static size_t count_true_rows(struct store *store)
{
	g_autoptr(sqlite3_stmt) rows = sql_select_timers(store, "true");
	struct timer_row row;
	size_t count = 0;

	for (; sql_step(store, rows); count++) {
		timer_row_read(&row, rows);
		require(values_are_equal(row.of, numbered_row(row.of[TIMER_DATA].number)->of,
					 NR_TIMER_COLUMNS));
	}
	require(!store->error);
	return count;
}

static void a_flipped_bit_is_never_believed(unsigned int flips)
{
	g_autofree char *bytes = NULL;
	unsigned int refused = 0, named = 0, most_lost = 0;
	struct store store;
	size_t size;
	int fd;

	open_new(&store, "flipped");
	for (unsigned int key = 0; key < TIMERS; key++)
		store_put(&store, numbered_row(key));
	require(!store_commit(&store, &wheel));
	store_close(&store);
	require(g_file_get_contents("flipped", &bytes, &size, NULL));
	fd = open("flipped", O_WRONLY);

	for (unsigned int flip = 0; flip < flips; flip++) {
		/* Every other one is near the start of a page, where its structure is. */
		off_t at = random() % (long)size & (flip % 2 ? ~0L : ~0xFC0L);
		char flipped = (char)(bytes[at] ^ 1 << random() % 8);

		require(pwrite(fd, &flipped, 1, at) == 1);
		if (store_open_input(&store, "flipped", false)) {
			require(store.error == EUCLEAN);
			refused++;
		} else {
			size_t lost = TIMERS - count_true_rows(&store);

			if (lost > store.timers_left_out)
				errx(1, "a flip at %lld lost timers with no name", (long long)at);
			require(memcmp(&store.found.plan, &wheel.plan, sizeof(wheel.plan)) == 0);
			named += lost > 0;
			most_lost = MAX(most_lost, lost);
		}
		store_close(&store);
		require(pwrite(fd, &bytes[at], 1, at) == 1);
	}
	printf("# of %u flips, %u cost named timers, %u at most, and %u had the file refused\n",
	       flips, named, most_lost, refused);
	require(named > flips / 10 && refused < flips / 5);
	close(fd);
}

static void require_only_live_marks(const char *path, const bool *is_live)
{
	g_autofree char *bytes = NULL;
	size_t size;

	require(g_file_get_contents(path, &bytes, &size, NULL));
	for (size_t at = 0; at + MARK_SIZE <= size; at++) {
		char *end;
		unsigned long mark = bytes[at] == '<' ? strtoul(bytes + at + 1, &end, 10) : 0;

		if (mark && mark <= CHANGES && end == bytes + at + MARK_SIZE - 1 && *end == '>' &&
		    !is_live[mark])
			errx(1, "%s has an old payload at %zu", path, at);
	}
}

static void no_old_payload_outlasts_a_checkpoint(void)
{
	static unsigned int marks[KEYS];
	static bool is_live[CHANGES + 1];
	struct store store;

	open_new(&store, "churned");
	for (unsigned int mark = 1; mark <= CHANGES; mark++) {
		unsigned int key = random() % KEYS, cancels = mark / 5000 % 2 ? 80 : 20;
		const struct timer_row *row =
			row_for(key, mark, random() % (random() % 20 ? 400 : LONGEST));

		is_live[marks[key]] = false;
		marks[key] = mark;
		is_live[mark] = random() % 100 >= cancels;
		if (is_live[mark])
			store_put(&store, row);
		else
			store_delete(&store, row->of[TIMER_KEY].bytes);
		if (mark % 2000)
			continue;
		require(!store_commit(&store, &wheel));
		log_checkpoint(&store, true);
		require_only_live_marks("churned", is_live);
		require_only_live_marks("churned-wal", is_live);
	}
	store_close(&store);
}

int main(int argc, char **argv)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);

	require(argc == 2 && folder && chdir(folder) == 0);
	tw_complete_settings(&wheel.plan.settings);
	a_flipped_bit_is_never_believed(strtoul(argv[1], NULL, 10));
	no_old_payload_outlasts_a_checkpoint();
	require(unlink("flipped") == 0 && unlink("churned") == 0 && rmdir(folder) == 0);
	return 0;
}
