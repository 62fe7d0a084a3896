// SPDX-License-Identifier: GPL-2.0
/* TIMEWHEEL_IOC_SUBMIT and _PLAN. Requests are copied in whole before the wheel is entered. */
#include <linux/uaccess.h>

#include "client.h"
#include "engine/failures.h"
#include "submit.h"

static int copy_in_blob(struct tw_client *client, const char __user *from,
			struct tw_request *request)
{
	int err = tw_blob_attach(request, client->wheel, client->opener.unlimited, true);
	struct tw_blob *blob = tw_blob_of(request->blob);
	size_t part;

	for (part = 0; !err && part < tw_blob_parts(blob); part++)
		if (copy_from_user(blob->parts[part], from + part * TW_BLOCK_BYTES,
				   tw_blob_part_size(blob, part)))
			err = -EFAULT;
	if (err)
		tw_blob_put(blob);
	return err;
}

static int copy_in_error(struct tw_client *client, const char __user *from,
			 struct tw_request *request)
{
	struct tw_error *error = tw_attach_error(client->wheel, &client->opener, request);

	if (!error)
		return 0;
	if (copy_from_user(error->text, from, error->size)) {
		tw_release_request(client->wheel, request);
		return -EFAULT;
	}
	tw_error_trim(error);
	return 0;
}

struct series_room {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX];
};

union scratch {
	/* For the parts of one request. */
	struct {
		struct series_room series;
		char bytes[TW_INLINE_MAX];
	};
	/* For a group, as the user wrote it. */
	struct timewheel_keyed_request keyed[TW_JOBS_A_HOLD];
};

/* Requests for one hold of the lock, with their keys and payloads side by side. */
struct group {
	struct tw_request requests[TW_JOBS_A_HOLD];
	char bytes[TW_JOBS_A_HOLD * TW_USUAL_PARTS];
};

static_assert(sizeof_field(struct group, bytes) >= TW_INLINE_MAX, "any one request fits");

static int copy_in_series(const struct timewheel_series __user *from, struct series_room *room,
			  struct tw_request *request)
{
	int err = copy_from_user(&room->head, from, sizeof(*from)) ? -EFAULT :
		  tw_request_add_series(request, &room->head);

	if (err)
		return err;
	return copy_from_user(room->rule, from + 1, room->head.rule_size) ? -EFAULT : 0;
}

static noinline int submit_one(struct file *file, const struct timewheel_keyed_request __user *from,
			       bool plans_only, union scratch *scratch)
{
	struct tw_client *client = file->private_data;
	struct timewheel_keyed_request keyed;
	char *bytes = scratch->bytes;
	struct tw_request request;
	int err;

	if (copy_from_user(&keyed, from, sizeof(keyed)))
		return -EFAULT;
	if (plans_only && keyed.request.op != TIMEWHEEL_OP_PLAN)
		return -EINVAL;
	err = tw_request_from(&request, &keyed);
	if (!err && keyed.series)
		err = copy_in_series(u64_to_user_ptr(keyed.series), &scratch->series, &request);
	if (err)
		return err;
	request.from_keeper = tw_client_is_keeper(client);
	request.mere_reader = file->f_mode & FMODE_WRITE ? NULL : client;
	request.key.text = bytes;
	if (request.key.size && copy_from_user(bytes, u64_to_user_ptr(keyed.key), request.key.size))
		return -EFAULT;
	err = tw_key_resolve(&client->wheel->engine, &request.key, &request.plain.id);
	if (err)
		return err;

	request.payload = bytes + request.key.size;
	if (tw_request_needs_blob(&request))
		err = copy_in_blob(client, u64_to_user_ptr(keyed.payload), &request);
	else if (request.payload_size && copy_from_user(bytes + request.key.size,
							u64_to_user_ptr(keyed.payload),
							request.payload_size))
		err = -EFAULT;
	if (!err && request.error_size)
		err = copy_in_error(client, u64_to_user_ptr(keyed.error), &request);
	return err ?: tw_submit_job(client->wheel, &client->opener, &request, true);
}

/* Parts that lie side by side in the user's memory, as the library's do, and so need one copy. */
struct run {
	char *start, *end;	/* where they are to go */
	u64 from_end;
};

static __always_inline bool copy_in_run(struct run *run)
{
	size_t size = run->end - run->start;
	char *to = run->start;

	run->start = run->end;
	return !size || !copy_from_user(to, u64_to_user_ptr(run->from_end - size), size);
}

static __always_inline bool add_to_run(struct run *run, u64 from, u32 size)
{
	if (!size)
		return true;
	if (from != run->from_end && !copy_in_run(run))
		return false;
	run->from_end = from + size;
	run->end += size;
	return true;
}

/* Returns where it stopped: before one that is unsound or does not belong in this group. */
static struct tw_request *copy_in_group(const struct timewheel_keyed_request *keyed,
					unsigned int most, bool from_keeper, struct group *group)
{
	struct tw_request *request = group->requests, *end = request + most;
	struct run run = { group->bytes, group->bytes };

	for (; request < end; request++, keyed++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.Undef*): it misses the copy from the user */
		u32 size = keyed->key_size + keyed->payload_size;

		if (tw_request_from(request, keyed) || keyed->series || keyed->error_size ||
		    size > TW_INLINE_MAX || run.end + size > group->bytes + sizeof(group->bytes))
			break;
		/* A restore takes twice as long if it is fed, which the keeper's own are not. */
		if (unlikely(keyed->request.op == TIMEWHEEL_OP_RESTORE) && !from_keeper &&
		    request >= group->requests + TW_JOBS_A_HOLD / 2)
			break;
		request->from_keeper = from_keeper;
		request->key.text = run.end;
		request->payload = run.end + keyed->key_size;
		if (!add_to_run(&run, keyed->key, keyed->key_size) ||
		    !add_to_run(&run, keyed->payload, keyed->payload_size))
			return group->requests;
	}
	return copy_in_run(&run) ? request : group->requests;
}

/*
 * Returns how many requests are ready. Faults, refusals, series, errors and blobs are left to
 * submit_one(). So each refusal is its own request's, and no memory is charged ahead of its turn.
 */
static unsigned int gather(struct tw_client *client,
			   const struct timewheel_keyed_request __user *from, unsigned int most,
			   union scratch *scratch, struct group *group)
{
	struct tw_engine *engine = &client->wheel->engine;
	struct tw_request *request, *end;

	if (copy_from_user(scratch->keyed, from, most * sizeof(*from)))
		return 0;
	end = copy_in_group(scratch->keyed, most, tw_client_is_keeper(client), group);
	for (request = group->requests; request < end; request++)
		if (tw_key_resolve(engine, &request->key, &request->plain.id) ||
		    (!request->key.size && tw_request_needs_blob(request)))
			break;
	return request - group->requests;
}

/* With no @group, each request has a hold of its own. */
static noinline int submit_all(struct file *file, const struct timewheel_submit *submit,
			       bool plans_only, union scratch *scratch, struct group *group)
{
	const struct timewheel_keyed_request __user *requests = u64_to_user_ptr(submit->requests);
	struct tw_client *client = file->private_data;
	u32 done = 0;
	int err = 0;

	while (!err && done < submit->count) {
		unsigned int most = min_t(u32, submit->count - done, TW_JOBS_A_HOLD), applied;
		unsigned int count = 0;

		if (group)
			count = gather(client, requests + done, most, scratch, group);
		if (count) {
			err = tw_submit_jobs(client->wheel, &client->opener, group->requests, count,
					     &applied);
		} else {
			err = submit_one(file, requests + done, plans_only, scratch);
			applied = !err;
		}
		done += applied;
		if (err)
			tw_wheel_count_refusal(client->wheel, err);
		else if (done < submit->count)
			err = tw_go_on(true, 0, 0);
	}
	return done ? (int)done : err;
}

/* Apart, since a hardened kernel clears the group, and most calls have one request. */
static noinline int submit_in_groups(struct file *file, const struct timewheel_submit *submit,
				     union scratch *scratch)
{
	struct group group;

	return submit_all(file, submit, false, scratch, &group);
}

int tw_client_submit(struct file *file, const struct timewheel_submit *submit, bool plans_only)
{
	union scratch scratch;

	if (submit->count > S32_MAX || submit->reserved[0] | submit->reserved[1] |
	    submit->reserved[2])
		return -EINVAL;
	if (submit->count > 1 && !plans_only)
		return submit_in_groups(file, submit, &scratch);
	return submit_all(file, submit, plans_only, &scratch, NULL);
}
