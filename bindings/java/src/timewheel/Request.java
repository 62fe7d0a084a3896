// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.time.Instant;
import java.util.Objects;

/** A struct timewheel_job_request, while it is put together. */
final class Request {
    final int op;
    final String key;
    int flags;
    long when;
    long period;
    long data;
    byte[] payload;
    CronRule rule;
    String error;

    Request(int op, String key, If... conditions) {
        this.op = op;
        this.key = op == Native.OP_PAUSE || op == Native.OP_RESUME ? null
                : Objects.requireNonNull(key, "key");
        flags = If.flags(conditions);
    }

    Request after(Duration delay) {
        when = Values.nanos("the delay", delay);
        return this;
    }

    Request at(Instant time) {
        when = Values.nanos(time);
        flags |= Native.WALL_CLOCK;
        return this;
    }

    Request afterDefaultDelay() {
        flags |= Native.DEFAULT_DELAY;
        return this;
    }

    Request because(String why) {
        error = Objects.requireNonNull(why, "error");
        return this;
    }
}
