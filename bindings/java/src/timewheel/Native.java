// SPDX-License-Identifier: MIT

package timewheel;

/**
 * libtimewheel, through the folder jni. A negative result is an errno. An array of one element
 * is for a further result. Text is UTF-8 with no NUL in it.
 */
final class Native {
    // From linux/timewheel.h and timewheel.h, whose numbers never change.
    static final int OP_SET = 1;
    static final int OP_CANCEL = 2;
    static final int OP_ACK = 3;
    static final int OP_EXTEND = 16;
    static final int OP_RETRY = 17;
    static final int OP_SNOOZE = 18;
    static final int OP_BURY = 19;
    static final int OP_REVIVE = 20;
    static final int OP_PAUSE = 21;
    static final int OP_RESUME = 22;
    static final int OP_MOVE = 25;
    static final int OP_RUN_NOW = 26;
    static final int WALL_CLOCK = 2;
    static final int NEW = 4;
    static final int EXISTING = 8;
    static final int DEFAULT_DELAY = 16;
    static final int OPEN_READ = 1;
    static final int OPEN_WRITE = 2;
    static final int OPEN_MANUAL_CLOCK = 8;
    static final int CLOCK_BOOTTIME = 1;
    static final int PAYLOAD_MAX = 65536;
    static final int ERROR_MAX = 1024;
    static final int STEP_RUN = 1;
    static final int STEP_CANCELLED = 2;
    static final int STEP_LOST = 3;
    static final int STEP_TIME_LIMIT = 4;
    static final int STEP_GIVE_UP = 6;
    static final int OUTCOME_LOST = 5;

    // The same on every processor.
    static final int ENOENT = -2;
    static final int EINTR = -4;
    static final int EINVAL = -22;

    // From the folder jni.
    static final int NAMED = 0;
    static final int USER = 1;
    static final int PRIVATE = 2;
    static final int IN_PROCESS = 3;
    static final int SWEEP_COUNT = 0;
    static final int SWEEP_CANCEL = 1;
    static final int SWEEP_REVIVE = 2;
    static final int STEP_END = 0;
    static final int STEP_WAIT = 255;

    static {
        NativeLibrary.load("timewheel-jni");
    }

    private Native() {
    }

    static native int open(int kind, byte[] name, long[] settings, int flags, long[] wheel);

    static native void close(long wheel);

    static native boolean hasRealtimeClock(long wheel);

    static native int clear(long wheel);

    static native int sync(long wheel);

    static native int advance(long wheel, long nanos);

    static native int setWallTime(long wheel, long nanos);

    static native long wallTime(long wheel);

    /** Takes the settings that {@code change} names, and fills in all. */
    static native int tune(long wheel, int change, long[] settings);

    /** Fills in the components of a Status, in their order. */
    static native int describe(long wheel, long[] figures);

    static native long nextOccurrence(byte[] rule, byte[] zone, long after, byte[][] refusal);

    static native byte[] explainOpening(int error, byte[] name);

    static native byte[] explain(int error);

    static native byte[] nameError(int error);

    /** Whether a call that got this from a server, a keeper or a relay is worth making again. */
    static native boolean isAway(int error);

    /** Applies the requests of a Batch from {@code done} on, and moves that on. */
    static native int submit(long wheel, long[] numbers, byte[] texts, int count, long[] done);

    static native int take(long wheel, int most, Records into);

    static native int get(long wheel, byte[] key, Records into);

    static native int list(long wheel, byte[] prefix, int states, long[] cursor, Records into);

    static native int sweep(long wheel, int kind, byte[] prefix, int states, long[] total);

    static native int readHistory(long wheel, byte[] key, long since, long[] cursor, Records into);

    static native int newBell();

    static native void freeBell(int bell);

    static native void ring(int bell);

    /** Sleeps until the descriptor is readable or the bell has rung, which it silences. */
    static native int await(int descriptor, int bell);

    static native int newWaiter(long wheel, long[] waiter);

    static native void freeWaiter(long waiter);

    /** Returns the descriptor to wait for. */
    static native int arm(long waiter);

    /** A negative time asks for the library's default. */
    static native int newWorker(long wheel, int concurrency, long timeLimit, long grace,
            boolean untilIdle, long[] worker);

    static native void freeWorker(long worker);

    static native int workerFd(long worker);

    /** Returns the kind of step. */
    static native int nextStep(long worker, long wheel, long[] receipt, Records into);

    /** The failure is null for a success. Returns what became of the job. */
    static native int finish(long worker, long receipt, byte[] failure);

    static native void stop(long worker, boolean now);

    /** Each of the prefixes has a NUL after it. */
    static native int matchPrefix(byte[] prefixes, int count, byte[] key);

    static native byte[] noHandler();
}
