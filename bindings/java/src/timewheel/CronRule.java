// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Optional;

/** A rule as in crontab(5), Spring or Quartz, in a time zone. It is immutable. */
public final class CronRule {
    final byte[] rule;
    final byte[] zone;

    private CronRule(String rule, ZoneId zone) {
        this.rule = Values.name("the rule", rule);
        this.zone = Values.name("the zone", zone.equals(ZoneOffset.UTC) ? "UTC" : zone.getId());
    }

    /**
     * Reads a rule, such as {@code "0 9 * * mon-fri"}. The zone is UTC or a region in the system's
     * tzdata.
     *
     * @throws WheelException INVALID, with the cause, if it is malformed or never occurs
     */
    public static CronRule of(String rule, ZoneId zone) {
        CronRule read = new CronRule(rule, zone);
        read.next(Instant.EPOCH);
        return read;
    }

    /** Returns the first occurrence after a time, if there is one by the year 2235. */
    public Optional<Instant> next(Instant after) {
        byte[][] refusal = {null};
        long next = Native.nextOccurrence(rule, zone, Values.nanos(after), refusal);
        if (refusal[0] != null) {
            throw WheelException.worded("rule", Values.text(rule), (int) next,
                    Values.text(refusal[0]));
        }
        return next < 0 ? Optional.empty() : Optional.of(Values.instant(next));
    }

    @Override
    public String toString() {
        return Values.text(rule) + " in " + Values.text(zone);
    }
}
