// SPDX-License-Identifier: MIT
/* The library's calls, as lib/protocol.h has them. */
#include "engine/tuning.h"
#include "lib/frames.h"
#include "server/session.h"

#define READS	TIMEWHEEL_OPEN_READ
#define WRITES	TIMEWHEEL_OPEN_WRITE
#define ANY_SIZE	(-1)
/* Not a result of any call: the frame makes no sense, so neither may what follows it. */
#define MALFORMED	(-EBADMSG)

struct call {
	struct session *session;
	struct timewheel *wheel;
	uint32_t kind;
	const char *body;	/* aligned, since all before it are multiples of 8 */
	size_t size;
	struct tw_reply reply;
};

/* What follows the reply. The server has one thread for all its clients. */
static char answer[TW_BODY_BYTES] __aligned(8);

static bool is_well_formed(const struct call *call)
{
	struct timewheel_keyed_request keyed;
	size_t at = 0, bytes = 1;

	for (; at < call->size && bytes; at += bytes)
		bytes = tw_unpack_request(call->body + at, call->size - at, &keyed);
	return bytes;
}

/* A reader may plan without write access, as on the device. */
static int submit(struct call *call)
{
	int done = 0, result = 0;

	if (!is_well_formed(call))
		return MALFORMED;
	for (size_t at = 0; at < call->size && result >= 0; done += result > 0) {
		struct timewheel_keyed_request keyed = {};

		at += tw_unpack_request(call->body + at, call->size - at, &keyed);
		if (call->session->handle.access & WRITES || keyed.request.op == TIMEWHEEL_OP_PLAN)
			result = call->wheel->backend->submit(call->wheel, &keyed, 1);
		else
			result = -EBADF;
	}
	return done ?: result;
}

static int write_plain(struct call *call)
{
	if (call->size % sizeof(struct timewheel_request))
		return MALFORMED;
	return call->wheel->backend->write(call->wheel, (const void *)call->body,
					   call->size / sizeof(struct timewheel_request));
}

static uint64_t number_in(const struct call *call, size_t index)
{
	return ((const uint64_t *)call->body)[index];
}

static int read_plain(struct call *call)
{
	size_t most = MIN(number_in(call, 0), TW_BODY_BYTES / sizeof(struct timewheel_event));
	int count = call->wheel->backend->read(call->wheel, (void *)answer, most);

	call->reply.size = MAX(count, 0) * sizeof(struct timewheel_event);
	return count;
}

static int fetch(struct call *call)
{
	unsigned int command = call->kind == TW_FRAME_TAKE ? TIMEWHEEL_IOC_TAKE :
			       call->kind == TW_FRAME_FIND ? TIMEWHEEL_IOC_FIND :
			       TIMEWHEEL_IOC_WALK;
	struct timewheel_fetch asked;
	int count;

	if (call->size < sizeof(asked))
		return MALFORMED;
	memcpy(&asked, call->body, sizeof(asked));
	if (call->size != sizeof(asked) + tw_padded(tw_key_bytes(asked.key_size)))
		return MALFORMED;
	asked.key = (uintptr_t)(call->body + sizeof(asked));
	asked.buffer = (uintptr_t)answer;
	asked.size = MIN(asked.size, sizeof(answer));
	count = call->wheel->backend->fetch(call->wheel, command, &asked);
	for (int i = 0; i < count; i++)
		call->reply.size += ((struct timewheel_record *)(answer + call->reply.size))->size;
	call->reply.needed = asked.needed;
	call->reply.cursor = asked.cursor;
	return count;
}

static int wait_for_event(struct call *call)
{
	return served_events(call->session->handle.served) ? 0 : -EAGAIN;
}

static int sync_wheel(struct call *call)
{
	return timewheel_sync(call->wheel);
}

static int clear(struct call *call)
{
	return call->wheel->backend->control(call->wheel, TIMEWHEEL_IOC_CLEAR, NULL);
}

static int describe(struct call *call)
{
	call->reply.size = sizeof(struct timewheel_status);
	return tw_describe_at_once(call->wheel, (void *)answer);
}

static int give_lateness(struct call *call)
{
	call->reply.size = sizeof(struct tw_lateness);
	return call->wheel->backend->control(call->wheel, TW_CONTROL_LATENESS, answer);
}

static int check_access(const struct call *call, bool changes)
{
	return call->session->handle.access & (changes ? WRITES : READS) ? 0 : -EBADF;
}

/* The spool does not hold the settings, so this waits for the database, if that can be written. */
static int tune(struct call *call)
{
	struct timewheel_tuning *tuning = memcpy(answer, call->body, sizeof(*tuning));
	bool changes = tuning->change;
	int err = check_access(call, changes);

	if (tuning->change & TW_TUNE_LIMITS && !call->session->may_administer)
		err = -EPERM;
	if (call->session->handle.awaited)
		tuning->change = 0;
	err = err ?: timewheel_tune(call->wheel, tuning);
	if (err)
		return err;
	call->reply.size = sizeof(*tuning);
	err = changes ? timewheel_sync(call->wheel) : 0;
	return err == -EINVAL ? 0 : err;
}

static int sweep(struct call *call)
{
	struct timewheel_sweep *step = (void *)answer;
	int err;

	if (call->size < sizeof(*step))
		return MALFORMED;
	memcpy(step, call->body, sizeof(*step));
	if (call->size != sizeof(*step) + tw_padded(tw_key_bytes(step->prefix_size)))
		return MALFORMED;
	step->prefix = (uintptr_t)(call->body + sizeof(*step));
	err = check_access(call, !(step->flags & TIMEWHEEL_SWEEP_ONLY_COUNT)) ?:
	      call->wheel->backend->control(call->wheel, TIMEWHEEL_IOC_SWEEP, step);
	step->prefix = 0;
	call->reply.size = sizeof(*step);
	return err;
}

static int ask_keeper(struct call *call)
{
	struct tw_exchange exchange = {
		call->kind, call->body, call->size, answer, sizeof(answer)
	};
	int result = call->wheel->backend->control(call->wheel, TW_CONTROL_ASK, &exchange);

	call->reply = exchange.reply;
	return result;
}

static int ask_to_destroy(struct call *call)
{
	call->session->destroy_flags = number_in(call, 0);
	if (!call->session->may_administer)
		return -EPERM;
	return number_in(call, 0) & ~(TIMEWHEEL_DESTROY_FORCE | TIMEWHEEL_DESTROY_KEPT) ?
	       -EINVAL : 0;
}

static const struct {
	int (*run)(struct call *call);
	int size;
	unsigned int access;
} kinds[] = {
	[TW_FRAME_SUBMIT] = { submit, ANY_SIZE },
	[TW_FRAME_WRITE] = { write_plain, ANY_SIZE, WRITES },
	[TW_FRAME_READ] = { read_plain, sizeof(uint64_t), READS },
	[TW_FRAME_TAKE] = { fetch, ANY_SIZE, READS },
	[TW_FRAME_FIND] = { fetch, ANY_SIZE, READS },
	[TW_FRAME_WALK] = { fetch, ANY_SIZE, READS },
	[TW_FRAME_WAIT] = { wait_for_event, 0, READS },
	[TW_FRAME_SYNC] = { sync_wheel },
	[TW_FRAME_CLEAR] = { clear, 0, WRITES },
	[TW_FRAME_DESCRIBE] = { describe, 0, READS },
	[TW_FRAME_LATENESS] = { give_lateness, 0, READS },
	[TW_FRAME_TUNE] = { tune, sizeof(struct timewheel_tuning) },
	[TW_FRAME_DESTROY] = { ask_to_destroy, sizeof(uint64_t) },
	[TW_FRAME_SWEEP] = { sweep, ANY_SIZE },
	[TW_FRAME_HISTORY] = { ask_keeper, ANY_SIZE, READS },
	[TW_FRAME_REFRESH] = { ask_keeper, 0, READS },
	[TW_FRAME_COMMIT] = { ask_keeper },
};

static bool is_sound(const struct tw_frame *frame)
{
	const int64_t horizon = TIMEWHEEL_HORIZON_NS;

	return frame->kind && frame->kind < G_N_ELEMENTS(kinds) && frame->size <= TW_BODY_BYTES &&
	       frame->size % 8 == 0 &&
	       (kinds[frame->kind].size == ANY_SIZE || kinds[frame->kind].size == frame->size) &&
	       frame->clock_offset > -horizon && frame->clock_offset < horizon;
}

static enum step need_input(struct session *session, size_t size)
{
	if (!session->input_has_ended)
		return STEP_NEEDS_INPUT;
	return size ? session_refuse(session, MALFORMED, "") : STEP_END;
}

enum step session_run_frame(struct session *session)
{
	struct call call = { session, &session->handle.wheel };
	struct tw_frame frame;
	size_t size;
	const char *input = session_unused(session, &size);
	int result = -EBADF;

	if (session->is_deaf)
		return STEP_END;
	if (size < sizeof(frame))
		return need_input(session, size);
	memcpy(&frame, input, sizeof(frame));
	if (!is_sound(&frame))
		return session_refuse(session, MALFORMED, "");
	if (size < sizeof(frame) + frame.size)
		return need_input(session, size);

	call.kind = frame.kind;
	call.body = input + sizeof(frame);
	call.size = frame.size;
	session->handle.clock_offset = frame.clock_offset;
	if (!(kinds[frame.kind].access & ~session->handle.access))
		result = kinds[frame.kind].run(&call);
	/* The library clears a relayed wheel in steps of its own. */
	if (result == -EREMOTE && frame.kind != TW_FRAME_CLEAR)
		result = ask_keeper(&call);
	if (result == MALFORMED)
		return session_refuse(session, result, "");
	if (result == -EINPROGRESS)
		return STEP_NEEDS_KEEPER;
	if (result == -EAGAIN && frame.kind == TW_FRAME_WAIT)
		return STEP_NEEDS_EVENT;
	if (result == SERVED_MORE && frame.kind == TW_FRAME_CLEAR)
		return STEP_MORE;

	session->used += sizeof(frame) + frame.size;
	if (!result && frame.kind == TW_FRAME_DESTROY)
		return STEP_DESTROY;
	call.reply.result = result;
	call.reply.has_event = session->handle.access & READS &&
			       served_events(session->handle.served);
	g_byte_array_append(session->output, (const void *)&call.reply, sizeof(call.reply));
	g_byte_array_append(session->output, (const void *)answer, call.reply.size);
	return STEP_MORE;
}
