// SPDX-License-Identifier: MIT
#include <string.h>

#include "lib/vocabulary.h"
#include "postgres/claims.h"

#define BATCH_MOST	1000
/* How long news gathers for one request, unless somebody waits or a claim is made. */
#define GATHER_TIME	(20 * MILLISECOND)
/* For the rest of a batch of answers, lest its first few make a small claim of their own. */
#define SETTLE_TIME	MILLISECOND
#define BUSY_WAIT	(250 * MILLISECOND)

static void free_claim(void *claim)
{
	timewheel_calendar_free(((struct claim *)claim)->schedule.calendar);
	g_free(claim);
}

static GPtrArray *new_verdicts(void)
{
	return g_ptr_array_new_with_free_func(verdict_free);
}

void claims_init(struct claims *claims, unsigned int most)
{
	*claims = (struct claims){
		.by_key = g_hash_table_new_full(tw_hash_key, g_str_equal, NULL, free_claim),
		.verdicts = new_verdicts(),
		.write_at = NEVER,
		.last_version = random_name(),
		.most = most,
		.appetite = most,
	};
}

struct claim *claims_add(struct claims *claims, const char *key, uint64_t version)
{
	size_t key_bytes = strlen(key) + 1;
	struct claim *claim = g_malloc0(sizeof(*claim) + key_bytes);

	claim->version = version;
	memcpy(claim->key, key, key_bytes);
	g_hash_table_insert(claims->by_key, claim->key, claim);
	claims->waiting++;
	return claim;
}

struct claim *claims_find(const struct claims *claims, const char *key)
{
	return g_hash_table_lookup(claims->by_key, key);
}

static uint64_t name_of(struct claim *claim)
{
	g_autofree char *digest = NULL;
	g_autofree char *text = NULL;

	if (claim->name)
		return claim->name;
	text = g_strdup_printf("%" G_GUINT64_FORMAT " %s", claim->version, claim->key);
	digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
	digest[2 * sizeof(claim->name)] = '\0';
	claim->name = g_ascii_strtoull(digest, NULL, 16);
	return claim->name;
}

struct claim *claims_find_recalled(const struct claims *claims, const char *name)
{
	uint64_t wanted = g_ascii_strtoull(name, NULL, 16);
	GHashTableIter each;
	void *claim;

	g_hash_table_iter_init(&each, claims->by_key);
	while (g_hash_table_iter_next(&each, NULL, &claim))
		if (name_of(claim) == wanted)
			return claim;
	return NULL;
}

static void write_within(struct claims *claims, int64_t wait)
{
	int64_t time = elapsed() + wait;

	claims->write_at = MIN(claims->write_at, time);
}

/* Only the first news of a batch reads the clock. */
static void gather_news(struct claims *claims)
{
	if (claims->gathering)
		return;
	claims->gathering = true;
	claims->news_at = elapsed();
	write_within(claims, claims->is_throttled ? 0 : GATHER_TIME);
}

void claims_note_delivery(struct claims *claims, struct claim *claim, uint32_t attempt,
			  int64_t moment)
{
	struct deliveries *deliveries = &claims->deliveries;
	int64_t wait;

	deliveries->count++;
	deliveries->against_rate++;
	deliveries->repeated += attempt > 1;
	gather_news(claims);
	if (!claim || claim->is_taken)
		return;
	wait = MAX(claim_time_at(claim, moment) - claim->ready_ns, 0);
	deliveries->lateness[tw_lateness_bucket(wait)]++;
	deliveries->lateness_sum_us += wait / MICROSECOND;
	claim->is_taken = true;
	claim->taken_at = moment;
	claim->attempts = attempt;
	claims->waiting--;
	claims->appetite = MIN(claims->appetite + 1, claims->most);
	claims->rest_until = 0;
}

void claims_renew(struct claims *claims, struct claim *claim)
{
	claim->needs_hold = true;
	gather_news(claims);
}

static struct verdict *verdict_on(const struct claim *claim, enum verb verb)
{
	struct verdict *verdict = verdict_new(verb, claim->key, claim->version);

	verdict->attempts = claim->attempts;
	verdict->occurrences = claim->occurrences;
	verdict->next_ns = claim->next_ns;
	return verdict;
}

struct verdict *claims_end(struct claims *claims, struct claim *claim, const char *key,
			   enum verb verb)
{
	struct verdict *verdict = claim ? verdict_on(claim, verb) : verdict_new(verb, key, 0);

	g_ptr_array_add(claims->verdicts, verdict);
	gather_news(claims);
	if (claim) {
		claims->waiting -= !claim->is_taken;
		g_hash_table_remove(claims->by_key, claim->key);
	}
	return verdict;
}

/* None until half of those that wait are gone, so that a backlog moves in large batches. */
unsigned int claims_room(const struct claims *claims)
{
	unsigned int held = g_hash_table_size(claims->by_key), room;

	if (held >= claims->most || claims->waiting > claims->appetite / 2)
		return 0;
	room = MIN(claims->most - held, claims->appetite - claims->waiting);
	return MIN(room, BATCH_MOST);
}

int64_t claims_best_time(const struct claims *claims)
{
	bool any_runs = g_hash_table_size(claims->by_key) > claims->waiting;

	return claims->gathering && any_runs ? claims->news_at + SETTLE_TIME : 0;
}

static void add_deliveries(json *relay, const struct deliveries *deliveries)
{
	json *lateness = json_object_new_array();

	for (int i = 0; i < TIMEWHEEL_LATENESS_BUCKETS; i++)
		json_object_array_add(lateness, json_object_new_uint64(deliveries->lateness[i]));
	json_object_array_add(lateness, json_object_new_uint64(deliveries->lateness_sum_us));
	put(relay, "lateness", lateness);
	put_number(relay, "delivered", (int64_t)deliveries->count);
	put_number(relay, "redelivered", (int64_t)deliveries->repeated);
	put_number(relay, "against_rate", (int64_t)deliveries->against_rate);
}

void claims_fill_request(struct claims *claims, struct request *request, bool holds_all)
{
	int64_t waiting_since = NEVER, running_since = NEVER;
	GHashTableIter each;
	struct claim *claim;

	request->verdicts = claims->verdicts;
	claims->verdicts = new_verdicts();
	claims->write_at = NEVER;
	claims->gathering = false;
	g_hash_table_iter_init(&each, claims->by_key);
	while (g_hash_table_iter_next(&each, NULL, (void **)&claim)) {
		if (!claim->is_taken) {
			waiting_since = MIN(waiting_since, claim->ready_ns);
			continue;
		}
		running_since = MIN(running_since, claim->taken_at);
		if (claim->needs_hold || (holds_all && !claim->was_held)) {
			g_ptr_array_add(request->verdicts, verdict_on(claim, HOLD));
			claim->was_held = true;
		}
		claim->needs_hold = false;
	}

	put_number(request->settling, "waiting", claims->waiting);
	put_number(request->settling, "running",
		   g_hash_table_size(claims->by_key) - claims->waiting);
	if (waiting_since != NEVER)
		put_number(request->settling, "waiting_since_ns", waiting_since);
	if (running_since != NEVER)
		put_number(request->settling, "running_for_ns", request->sent_at - running_since);
	add_deliveries(request->settling, &claims->deliveries);
	claims->sent_against_rate = claims->deliveries.against_rate;
	claims->deliveries = (struct deliveries){};
}

static void close_hold(struct claims *claims, const struct verdict *verdict, int64_t sent_at,
		       int64_t term_ns)
{
	struct claim *claim = claims_find(claims, verdict->key);

	if (!claim || claim->version != verdict->version)
		return;
	if (verdict->outcome == APPLIED) {
		claim->renewed_at = sent_at;
		claim->safe_until = sent_at + term_ns - CLAIM_MARGIN;
	} else if (verdict->outcome == ROW_BUSY) {
		claim->needs_hold = true;
	} else {
		/* It was cancelled, or is another's. */
		claim->safe_until = 0;
	}
}

bool claims_close_request(struct claims *claims, struct request *request, int64_t term_ns)
{
	GPtrArray *verdicts = request->verdicts;
	bool settled = true;

	if (!verdicts)
		return true;
	if (!term_ns)
		claims->deliveries.against_rate += claims->sent_against_rate;
	for (guint i = verdicts->len; i--;) {
		struct verdict *verdict = verdicts->pdata[i];

		verdict->was_busy |= verdict->outcome == ROW_BUSY;
		if (!term_ns)
			verdict->outcome = ROW_BUSY;
		settled &= verdict->outcome != ROW_BUSY;
		if (verdict->verb == HOLD) {
			close_hold(claims, verdict, request->sent_at, term_ns);
		} else if (verdict->outcome == ROW_BUSY) {
			verdict->outcome = APPLIED;
			g_ptr_array_steal_index_fast(verdicts, i);
			g_ptr_array_add(claims->verdicts, verdict);
		}
	}
	if (!settled)
		write_within(claims, BUSY_WAIT);
	return settled;
}
