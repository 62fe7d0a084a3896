// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;

/**
 * A job that has been delivered. On a wheel with a lease it comes again unless it is answered,
 * which a {@link Worker} does for its handlers.
 *
 * <p>An answer with a stale receipt is an error only with {@link If#EXISTING}. With no lease the
 * job is gone, and a retry, a snooze or a bury fails with NO_LEASE. The job keeps the first KiB
 * of an error, with U+FFFD for a NUL and for half a surrogate pair.
 */
public final class Event extends StoredJob {
    private final Handle handle;

    Event(Fields fields, Handle handle) {
        super(fields);
        this.handle = handle;
    }

    /** Returns how many occurrences it stands for, which is over 1 if some were missed. */
    public long count() {
        return fields.count();
    }

    /** Returns the number of this delivery's lease, or 0 if it has none. */
    public long receipt() {
        return fields.receipt();
    }

    /** Says that the work is done. */
    public void ack(If... conditions) {
        Batch.submit(handle, "ack", answer(Native.OP_ACK, conditions));
    }

    /** Says that the work failed. The job comes again after the wheel's back-off. */
    public void retry(If... conditions) {
        retry("", conditions);
    }

    /** Says that the work failed, and why. The job comes again after the wheel's back-off. */
    public void retry(String error, If... conditions) {
        Batch.submit(handle, "retry",
                answer(Native.OP_RETRY, conditions).afterDefaultDelay().because(error));
    }

    /** Says that the work failed. The job comes again after the delay. */
    public void retry(Duration delay, If... conditions) {
        retry(delay, "", conditions);
    }

    /** Says that the work failed, and why. The job comes again after the delay. */
    public void retry(Duration delay, String error, If... conditions) {
        Batch.submit(handle, "retry",
                answer(Native.OP_RETRY, conditions).after(delay).because(error));
    }

    /** Has the job come again after the delay. This delivery does not count as an attempt. */
    public void snooze(Duration delay, If... conditions) {
        Batch.submit(handle, "snooze", answer(Native.OP_SNOOZE, conditions).after(delay));
    }

    /** Says that the work is hopeless. The job is dead now. */
    public void bury(If... conditions) {
        bury("", conditions);
    }

    /** Says that the work is hopeless, and why. The job is dead now. */
    public void bury(String error, If... conditions) {
        Batch.submit(handle, "bury", answer(Native.OP_BURY, conditions).because(error));
    }

    /** Makes the lease end one whole lease from now. */
    public void extend(If... conditions) {
        Batch.submit(handle, "extend", answer(Native.OP_EXTEND, conditions).afterDefaultDelay());
    }

    /** Makes the lease end that long from now. */
    public void extend(Duration length, If... conditions) {
        Batch.submit(handle, "extend", answer(Native.OP_EXTEND, conditions).after(length));
    }

    private Request answer(int op, If... conditions) {
        Request request = new Request(op, key(), conditions);
        request.data = receipt();
        return request;
    }
}
