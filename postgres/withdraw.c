// SPDX-License-Identifier: MIT
#include <errno.h>

#include "postgres/local.h"
#include "program/messages.h"

static bool cancel(struct local *local, struct claim *claim, unsigned int flags)
{
	int err = timewheel_cancel_job(local->wheel, claim->key, flags);

	if (err != -EBUSY && err != -ENOENT && err != -ENODEV)
		check(err, "withdraw a job");
	claim->withdrawn = err != -EBUSY;
	return claim->withdrawn;
}

void local_withdraw(struct local *local, struct claim *claim)
{
	cancel(local, claim, 0);
}

bool local_withdraw_untaken(struct local *local, struct claim *claim)
{
	return cancel(local, claim, TIMEWHEEL_EXISTING);
}

void local_withdraw_all(struct local *local)
{
	GHashTableIter each;
	void *claim;

	g_hash_table_iter_init(&each, local->claims.by_key);
	while (g_hash_table_iter_next(&each, NULL, &claim))
		local_withdraw(local, claim);
}
