// SPDX-License-Identifier: MIT

package timewheel.netty;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Timeouts that were set or cancelled since the dispatcher last looked. They gather here, so that
 * they cross to native code in batches, and one that is cancelled soon never does.
 *
 * <p>The dispatcher is called by a timer of the inbox's own, in the same engine.
 */
final class Inbox {
    static final int TIMER_ID = 0;

    /** So this is also how long a cancelled task may stay in memory. */
    private static final long GATHERING_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long NEVER = Long.MAX_VALUE;
    private static final Entry CLOSED = new WheelTimeout(null, null, NEVER);

    private final Engine engine;
    private final AtomicReference<Entry> newest = new AtomicReference<>();
    private volatile long callAt = NEVER;

    Inbox(Engine engine) {
        this.engine = engine;
    }

    /** Returns false if the inbox is closed. */
    boolean addNew(WheelTimeout timeout, long now) {
        if (!push(timeout)) {
            return false;
        }
        callBy(Math.min(timeout.deadline, now + GATHERING_NANOS));
        return true;
    }

    /** For a timeout that was cancelled, or a parcel that is nearly empty. */
    void addUnwanted(Entry entry) {
        if (push(entry) && callAt == NEVER) {
            callBy(Engine.now() + GATHERING_NANOS);
        }
    }

    void callNow() {
        callBy(0);
    }

    /** Returns the newest, which leads to the others. Any that comes too late calls again. */
    Entry empty() {
        synchronized (this) {
            callAt = NEVER;
        }
        return newest.getAndSet(null);
    }

    /** Empties it for the last time. */
    Entry close() {
        return newest.getAndSet(CLOSED);
    }

    private boolean push(Entry entry) {
        Entry seen;
        do {
            seen = newest.get();
            if (seen == CLOSED) {
                return false;
            }
            entry.next = seen;
        } while (!newest.compareAndSet(seen, entry));
        return true;
    }

    private void callBy(long time) {
        if (time >= callAt) {
            return;
        }
        synchronized (this) {
            if (time < callAt) {
                engine.setAtOnce(TIMER_ID, time);
                callAt = time;
            }
        }
    }
}
