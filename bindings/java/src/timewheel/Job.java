// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;

/**
 * A job to set. Each method but the static ones changes it, and returns it.
 *
 * <pre>{@code
 * wheel.set(Job.after("order:1001", Duration.ofMinutes(30)).payload(json).only(If.NEW));
 * }</pre>
 *
 * <p>A key is 1 to 255 bytes of UTF-8, with no control character.
 */
public final class Job {
    final Request request;

    private Job(Request request) {
        this.request = request;
    }

    /** Makes a job that is due a delay after it is set. */
    public static Job after(String key, Duration delay) {
        return new Job(new Request(Native.OP_SET, key).after(delay));
    }

    /** Makes a job that is due at a time, and follows the system clock. */
    public static Job at(String key, Instant time) {
        return new Job(new Request(Native.OP_SET, key).at(time));
    }

    /**
     * Makes a job that repeats, and is first due in one period. Setting the same period again, as
     * a program does at each start, changes only the data and the payload.
     */
    public static Job every(String key, Duration period) {
        return new Job(new Request(Native.OP_SET, key).afterDefaultDelay()).repeating(period);
    }

    /**
     * Makes a job that is due at each occurrence of a {@link CronRule}. Setting the same rule and
     * zone again changes only the data and the payload.
     */
    public static Job cron(String key, String rule, ZoneId zone) {
        Request request = new Request(Native.OP_SET, key);
        request.rule = CronRule.of(rule, zone);
        return new Job(request);
    }

    /** Makes it repeat, from its first deadline on. */
    public Job repeating(Duration period) {
        if (period.isZero()) {
            throw WheelException.invalid("the period is zero");
        }
        request.period = Values.nanos("the period", period);
        return this;
    }

    /** Gives it a copy of up to 65,536 bytes, which come back in the event. */
    public Job payload(byte[] payload) {
        request.payload = payload.clone();
        return this;
    }

    /** Gives it a text, in UTF-8, as its payload. */
    public Job payload(String payload) {
        request.payload = Values.exact("the payload", payload);
        return this;
    }

    /** Gives it 64 bits that come back in the event. Other languages show them unsigned. */
    public Job data(long data) {
        request.data = data;
        return this;
    }

    /** Has it set only on a condition. */
    public Job only(If condition) {
        request.flags |= If.flags(condition);
        return this;
    }
}
