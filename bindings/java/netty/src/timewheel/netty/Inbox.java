// SPDX-License-Identifier: MIT

package timewheel.netty;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;

/**
 * Timeouts that were set or cancelled since the dispatcher last looked. They gather here, so that
 * they cross to native code in batches, and one that is cancelled soon never does.
 *
 * <p>The dispatcher is woken by a timer of the inbox's own, in the same engine.
 */
final class Inbox {
    static final int TIMER_ID = 0;

    /** So this is also how long a cancelled task may stay in memory. */
    private static final long GATHERING_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long NEVER = Long.MAX_VALUE;
    private static final Entry CLOSED = new WheelTimeout(null, null, NEVER);

    private final Engine engine;
    /** A stack in each lane. */
    private final AtomicReferenceArray<Entry> newest = new AtomicReferenceArray<>(Lanes.LENGTH);
    private volatile long wakeAt = NEVER;

    Inbox(Engine engine) {
        this.engine = engine;
    }

    /** Returns false if the inbox is closed. */
    boolean addNew(WheelTimeout timeout, long now) {
        if (!push(timeout)) {
            return false;
        }
        wakeBy(Math.min(timeout.deadline, now + GATHERING_NANOS));
        return true;
    }

    /** For a timeout that was cancelled, or a parcel that is nearly empty. */
    void addUnwanted(Entry entry) {
        if (push(entry) && wakeAt == NEVER) {
            wakeBy(Engine.now() + GATHERING_NANOS);
        }
    }

    void wakeNow() {
        wakeBy(0);
    }

    /** Gives each thread's entries from the newest back. Any that comes too late wakes again. */
    void takeAll(Consumer<Entry> taker) {
        synchronized (this) {
            wakeAt = NEVER;
        }
        replaceAll(null, taker);
    }

    /** Empties it for the last time. */
    void close(Consumer<Entry> taker) {
        replaceAll(CLOSED, taker);
    }

    private void replaceAll(Entry replacement, Consumer<Entry> taker) {
        for (int lane = 0; lane < Lanes.LENGTH; lane += Lanes.WIDTH) {
            for (Entry entry = newest.getAndSet(lane, replacement), older; entry != null;
                    entry = older) {
                older = entry.unlink();
                taker.accept(entry);
            }
        }
    }

    private boolean push(Entry entry) {
        int lane = Lanes.ofThisThread();
        Entry seen;
        do {
            seen = newest.get(lane);
            if (seen == CLOSED) {
                return false;
            }
            entry.next = seen;
        } while (!newest.compareAndSet(lane, seen, entry));
        return true;
    }

    private void wakeBy(long time) {
        if (time >= wakeAt) {
            return;
        }
        synchronized (this) {
            if (time < wakeAt) {
                engine.setAtOnce(TIMER_ID, time);
                wakeAt = time;
            }
        }
    }
}
