// SPDX-License-Identifier: MIT

package timewheel.netty;

import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLongArray;

/** Counts the pending timeouts, and keeps their limit. */
final class Tally {
    private static final int BEGUN = 0;
    private static final int ENDED = 1;

    private final AtomicLongArray counts = new AtomicLongArray(Lanes.LENGTH);
    private final long limit;

    /** There is no limit unless it is positive. */
    Tally(long limit) {
        this.limit = limit;
    }

    /** Returns how many have begun in this thread's lane. */
    long begin() {
        if (limit <= 0) {
            return counts.incrementAndGet(lane() + BEGUN);
        }
        long before;
        do {
            before = counts.get(BEGUN);
            if (before - counts.get(ENDED) >= limit) {
                throw new RejectedExecutionException(
                        "the timer has reached its limit of " + limit + " pending timeouts");
            }
        } while (!counts.compareAndSet(BEGUN, before, before + 1));
        return before + 1;
    }

    /** Returns how many have ended in this thread's lane. */
    long end() {
        return counts.incrementAndGet(lane() + ENDED);
    }

    long pending() {
        // In this order the result is never negative.
        return -sumOf(ENDED) + sumOf(BEGUN);
    }

    /** A limit needs one count for all threads. */
    private int lane() {
        return limit > 0 ? 0 : Lanes.ofThisThread();
    }

    private long sumOf(int kind) {
        long sum = 0;
        for (int lane = 0; lane < Lanes.LENGTH; lane += Lanes.WIDTH) {
            sum += counts.get(lane + kind);
        }
        return sum;
    }
}
