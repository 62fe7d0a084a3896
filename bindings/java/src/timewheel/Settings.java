// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/**
 * Settings for a new wheel, or changes for {@link Wheel#configure}. What is not given has its
 * default, or stays as it is. Each method changes this object, and returns it.
 */
public final class Settings {
    /** Places in the array of jni/wheels.c. Up to HISTORY_ROWS, also bits of TIMEWHEEL_TUNE_*. */
    enum Field {
        LEASE, ATTEMPTS, BACKOFF, BACKOFF_MAX, MAX, MAX_BYTES, MAX_RUNNING, RATE, HISTORY,
        HISTORY_ROWS, RATE_PER, TICK, SLOTS, CLOCK
    }

    private final long[] values = new long[Field.values().length];
    private final Set<Field> given = EnumSet.noneOf(Field.class);

    /** Starts with nothing given. */
    public Settings() {
    }

    /** Sets how long a reader has to answer an event. A worker needs it. None by default. */
    public Settings lease(Duration lease) {
        return put(Field.LEASE, lease);
    }

    /** Sets how many deliveries a job has before it is dead; 0 for no limit. */
    public Settings attempts(int attempts) {
        return put(Field.ATTEMPTS, attempts);
    }

    /** Sets the wait after a first failure, which doubles with each. */
    public Settings backoff(Duration backoff) {
        return put(Field.BACKOFF, backoff);
    }

    /** Sets where the doubling stops. An hour by default. */
    public Settings backoffMax(Duration longest) {
        return put(Field.BACKOFF_MAX, longest);
    }

    /** Sets the most jobs that the wheel holds. */
    public Settings max(long jobs) {
        return put(Field.MAX, jobs);
    }

    /** Sets the most bytes of keys, payloads, rules and errors that it holds. */
    public Settings maxBytes(long bytes) {
        return put(Field.MAX_BYTES, bytes);
    }

    /** Sets the most jobs that are leased at once, by all readers together; 0 for no limit. */
    public Settings maxRunning(int jobs) {
        return put(Field.MAX_RUNNING, jobs);
    }

    /** Limits deliveries. */
    public Settings rate(Rate rate) {
        return put(Field.RATE, rate.count()).put(Field.RATE_PER, rate.per());
    }

    /** Sets how long a kept wheel remembers what became of jobs; zero for not at all. */
    public Settings history(Duration length) {
        return put(Field.HISTORY, length);
    }

    /** Sets how many entries of history it keeps. */
    public Settings historyRows(long rows) {
        return put(Field.HISTORY_ROWS, rows);
    }

    /** For a new wheel: sets what deadlines are rounded up to. A millisecond by default. */
    public Settings tick(Duration tick) {
        return put(Field.TICK, tick);
    }

    /** For a new wheel: sets the slots in a round. */
    public Settings slots(int slots) {
        return put(Field.SLOTS, slots);
    }

    /** For a new wheel: has delays count the time for which the machine is suspended. */
    public Settings countingSuspend() {
        return put(Field.CLOCK, Native.CLOCK_BOOTTIME);
    }

    private Settings put(Field field, Duration value) {
        return put(field, Values.nanos(nameOf(field), value));
    }

    private Settings put(Field field, long value) {
        if (value < 0) {
            throw WheelException.invalid(nameOf(field) + " is negative");
        }
        values[field.ordinal()] = value;
        given.add(field);
        return this;
    }

    private static String nameOf(Field field) {
        return "the setting " + field.name().toLowerCase(Locale.ROOT);
    }

    long[] values() {
        return values.clone();
    }

    /** Returns a bit for each field in that range that is given. */
    int given(Field first, Field last) {
        int bits = 0;
        for (Field field : EnumSet.range(first, last)) {
            bits |= given.contains(field) ? 1 << field.ordinal() : 0;
        }
        return bits;
    }
}
