// SPDX-License-Identifier: MIT

package timewheel.netty;

/**
 * An in-process wheel of plain timers. Times are those of {@link #now()}. One thread may batch,
 * take and close; any may call {@link #setAtOnce}.
 */
final class Engine {
    /** Most requests or events in one call. */
    static final int BATCH = 256;
    /** In place of a deadline. */
    static final long CANCEL = -1;

    private static final long LEAST_TICK_NANOS = 10_000;
    private static final long GREATEST_TICK_NANOS = 3_600_000_000_000L;
    private static final long CLOCK_OFFSET;

    static {
        NativeLibrary.load("timewheel-netty");
        // A pause between two readings makes the offset too large, so the least is the best.
        long least = Long.MAX_VALUE;
        for (int i = 0; i < 5; i++) {
            least = Math.min(least, -System.nanoTime() + readClock());
        }
        CLOCK_OFFSET = least;
    }

    private final long[] batch = new long[2 * BATCH];
    private int batched;
    private long address;

    Engine(long tickNanos) {
        long[] opened = new long[1];
        check(open(tickNanos, opened));
        address = opened[0];
    }

    /** The wheel's clock, without a native call. It is never behind, and never negative. */
    static long now() {
        return System.nanoTime() + CLOCK_OFFSET;
    }

    /** The nearest tick that a wheel can have. */
    static long fitTick(long nanos) {
        return Math.max(LEAST_TICK_NANOS, Math.min(nanos, GREATEST_TICK_NANOS));
    }

    /** Does nothing to a wheel that is closed. */
    synchronized void setAtOnce(int id, long deadline) {
        if (address != 0) {
            check(submit(address, new long[] {id, deadline}, 1));
        }
    }

    /** Sets or replaces a timer, by the next {@link #take}. */
    void set(int id, long deadline) {
        batch[2 * batched] = id;
        batch[2 * batched + 1] = deadline;
        if (++batched == BATCH) {
            flush();
        }
    }

    void cancel(int id) {
        set(id, CANCEL);
    }

    /** Returns how many ids of expired timers it left in {@code ids}, which holds a batch. */
    int take(int[] ids, boolean wait) {
        flush();
        return check(take(address, ids, wait));
    }

    synchronized void close() {
        close(address);
        address = 0;
    }

    private void flush() {
        if (batched > 0) {
            check(submit(address, batch, batched));
            batched = 0;
        }
    }

    private static int check(int result) {
        if (result < 0) {
            throw new IllegalStateException("the timing wheel failed: " + describe(result));
        }
        return result;
    }

    private static native int open(long tickNanos, long[] address);

    private static native void close(long address);

    private static native long readClock();

    private static native int submit(long address, long[] idsAndDeadlines, int count);

    private static native int take(long address, int[] ids, boolean wait);

    private static native String describe(int error);
}
