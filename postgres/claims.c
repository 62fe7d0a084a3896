// SPDX-License-Identifier: MIT
#include <string.h>

#include "lib/vocabulary.h"
#include "postgres/claims.h"

#define SERIAL_BITS	40
#define SERIAL_MASK	((1ULL << SERIAL_BITS) - 1)
/* Far from any address, count or time that another program might keep in a timer's data. */
#define MARK_PREFIX	(0x6bULL << 56)
#define BATCH_MOST	1000
/* How long news gathers for one statement, unless a sync waits or a claim is made. */
#define GATHER_TIME	(20 * MILLISECOND)
#define BUSY_WAIT	(250 * MILLISECOND)

void claims_init(struct claims *claims, const char *queue, unsigned int most, int64_t lease_ns)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, queue, -1);

	digest[4] = '\0';
	*claims = (struct claims){
		.by_key = g_hash_table_new_full(tw_hash_key, g_str_equal, NULL, g_free),
		.verdicts = g_ptr_array_new(),
		.lease_ns = lease_ns,
		.write_at = NEVER,
		.mark = MARK_PREFIX | g_ascii_strtoull(digest, NULL, 16) << SERIAL_BITS,
		.serial = ((uint64_t)g_random_int() << 32 | g_random_int()) & SERIAL_MASK,
		.most = most,
		.appetite = most,
	};
}

bool is_ours(const struct claims *claims, uint64_t data)
{
	return (data & ~SERIAL_MASK) == claims->mark;
}

static void forget(struct claims *claims, struct claim *claim)
{
	claims->waiting -= claim->state == WAITING;
	g_hash_table_remove(claims->by_key, claim->key);
}

struct claim *claims_add(struct claims *claims, const char *key, uint64_t version)
{
	struct claim *old = g_hash_table_lookup(claims->by_key, key);
	size_t key_bytes = strlen(key) + 1;
	struct claim *claim = g_malloc0(sizeof(*claim) + key_bytes);

	claim->version = version;
	memcpy(claim->key, key, key_bytes);
	if (old)
		forget(claims, old);
	g_hash_table_insert(claims->by_key, claim->key, claim);
	claims->waiting++;
	return claim;
}

struct claim *claims_find(const struct claims *claims, const char *key, uint64_t version)
{
	struct claim *claim = g_hash_table_lookup(claims->by_key, key);

	return claim && claim->version == version ? claim : NULL;
}

void claims_set_state(struct claims *claims, struct claim *claim, int state)
{
	claims->waiting += (state == WAITING) - (claim->state == WAITING);
	claim->state = state;
}

static struct verdict *verdict_on(const struct claim *claim, enum verb verb, int64_t ready_at)
{
	size_t key_bytes = strlen(claim->key) + 1;
	struct verdict *verdict = g_malloc(sizeof(*verdict) + key_bytes);

	*verdict = (struct verdict){ verb, claim->version, claim->attempts, ready_at };
	memcpy(verdict->key, claim->key, key_bytes);
	return verdict;
}

static void write_within(struct claims *claims, int64_t wait)
{
	int64_t time = elapsed() + wait;

	claims->write_at = MIN(claims->write_at, time);
}

/* Only the first news of a batch reads the clock. */
static void gather_news(struct claims *claims)
{
	if (!claims->gathering)
		write_within(claims, GATHER_TIME);
	claims->gathering = true;
}

void claims_end(struct claims *claims, struct claim *claim, enum verb verb, int64_t ready_at)
{
	g_ptr_array_add(claims->verdicts, verdict_on(claim, verb, ready_at));
	forget(claims, claim);
	gather_news(claims);
}

void claims_note_change(struct claims *claims, struct claim *claim)
{
	claim->changed = true;
	gather_news(claims);
}

int64_t safe_until(const struct claims *claims, const struct claim *claim)
{
	return claim->renewed_at + claims->lease_ns + CLAIM_GRACE - CLAIM_MARGIN;
}

int64_t renewal_time(const struct claims *claims, const struct claim *claim)
{
	return claim->renewed_at + (safe_until(claims, claim) - claim->renewed_at) / 3;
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

void claims_fill_request(struct claims *claims, struct request *request)
{
	GHashTableIter each;
	struct claim *claim;

	request->verdicts = claims->verdicts;
	claims->verdicts = g_ptr_array_new();
	claims->write_at = NEVER;
	claims->gathering = false;
	g_hash_table_iter_init(&each, claims->by_key);
	while (g_hash_table_iter_next(&each, NULL, (void **)&claim)) {
		enum verb verb = claim->state == WAITING ? HOLD_WAITING : HOLD_WORKING;

		if (claim->changed)
			g_ptr_array_add(request->verdicts, verdict_on(claim, verb, 0));
		claim->changed = false;
	}

	if (claims->serial + request->wanted > SERIAL_MASK)
		claims->serial = 0;
	request->first_version = claims->mark | claims->serial;
	claims->serial += request->wanted;
}

static void close_hold(struct claims *claims, const struct verdict *verdict, int64_t sent_at)
{
	struct claim *claim = claims_find(claims, verdict->key, verdict->version);

	if (!claim)
		return;
	if (verdict->outcome == APPLIED)
		claim->renewed_at = sent_at;
	else if (verdict->outcome == ROW_BUSY)
		claim->changed = true;
	else	/* cancelled, set again, or another's: it is not safe for a moment longer */
		claim->renewed_at = sent_at - claims->lease_ns - CLAIM_GRACE;
}

bool claims_close_request(struct claims *claims, struct request *request, bool answered)
{
	g_autoptr(GPtrArray) verdicts = g_steal_pointer(&request->verdicts);
	bool settled = true;

	for (guint i = 0; i < verdicts->len; i++) {
		struct verdict *verdict = verdicts->pdata[i];

		if (!answered)
			verdict->outcome = ROW_BUSY;
		settled &= verdict->outcome != ROW_BUSY;
		if (is_hold(verdict)) {
			close_hold(claims, verdict, request->sent_at);
		} else if (verdict->outcome == ROW_BUSY) {
			verdict->outcome = APPLIED;
			g_ptr_array_add(claims->verdicts, verdict);
			continue;
		}
		g_free(verdict);
	}
	if (!settled)
		write_within(claims, BUSY_WAIT);
	return settled;
}
