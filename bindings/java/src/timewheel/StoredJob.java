// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** A job as its wheel had it at one moment. It is immutable. */
public class StoredJob {
    /** What the library tells of a job or an event. */
    record Fields(String key, byte[] payload, String cron, String zone, String error,
            Instant deadline, long period, long data, long receipt, long count, State state,
            int attempt) {
    }

    final Fields fields;

    StoredJob(Fields fields) {
        this.fields = fields;
    }

    /** Returns the key. */
    public String key() {
        return fields.key;
    }

    /** Returns a copy of the payload, which is empty if there is none. */
    public byte[] payload() {
        return fields.payload.clone();
    }

    /** Returns the payload as text, with U+FFFD for what is not UTF-8. */
    public String text() {
        return Values.text(fields.payload);
    }

    /** Returns the data, as set. */
    public long data() {
        return fields.data;
    }

    /** Returns the deadline of this occurrence; of several that were missed, the first. */
    public Instant deadline() {
        return fields.deadline;
    }

    /** Returns the period, if it has one. */
    public Optional<Duration> period() {
        return fields.period == 0 ? Optional.empty() : Optional.of(Duration.ofNanos(fields.period));
    }

    /** Returns the rule, if it has one. */
    public Optional<String> cron() {
        return Optional.ofNullable(fields.cron);
    }

    /** Returns the name of the rule's time zone, if it has a rule. */
    public Optional<String> zone() {
        return Optional.ofNullable(fields.zone);
    }

    /** Returns the state. That of an event is DUE. */
    public State state() {
        return fields.state;
    }

    /** Returns how often this occurrence was delivered, an event's own delivery included. */
    public int attempt() {
        return fields.attempt;
    }

    /** Returns why its last attempt failed, if it did; "" if nobody said. An event has none. */
    public Optional<String> error() {
        return Optional.ofNullable(fields.error);
    }

    /** Tells whether it repeats, and its last attempt failed. */
    public boolean isFailing() {
        return fields.error != null && (fields.period != 0 || fields.cron != null);
    }

    @Override
    public String toString() {
        return Values.quote(key()) + " (" + state() + ", deadline " + deadline() + ", attempt "
                + attempt() + ")";
    }
}
