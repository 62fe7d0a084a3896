// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Collects what one call of the library gives. jni/jobs.c calls the methods that add. */
final class Records {
    final List<HistoryEntry> entries = new ArrayList<>();
    private final List<StoredJob.Fields> jobs = new ArrayList<>();
    private final Handle handle;

    Records(Handle handle) {
        this.handle = handle;
    }

    void addJob(byte[] key, byte[] payload, byte[] cron, byte[] zone, byte[] error, long deadline,
            long toWallClock, long period, long data, long receipt, long count, int state,
            int attempt) {
        Instant time = Values.instant(deadline).plusNanos(handle.isRealtime ? 0 : toWallClock);
        jobs.add(new StoredJob.Fields(Values.text(key), payload, Values.text(cron),
                Values.text(zone), Values.text(error), time, period, data, receipt, count,
                State.of(state), attempt < 0 ? Integer.MAX_VALUE : attempt));
    }

    void addEntry(byte[] key, byte[] error, long time, long late, long ran, int outcome,
            int attempt) {
        HistoryEntry.Outcome kind = HistoryEntry.Outcome.of(outcome);
        entries.add(new HistoryEntry(Values.instant(time), key == null ? "" : Values.text(key),
                kind, attempt, ifKnown(late), ifKnown(ran),
                Optional.ofNullable(Values.text(error))));
    }

    private static Optional<Duration> ifKnown(long nanos) {
        return nanos < 0 ? Optional.empty() : Optional.of(Duration.ofNanos(nanos));
    }

    List<StoredJob> jobs() {
        return jobs.stream().map(StoredJob::new).toList();
    }

    List<Event> events() {
        List<Event> events = new ArrayList<>(jobs.size());
        for (StoredJob.Fields fields : jobs) {
            events.add(new Event(fields, handle));
        }
        return events;
    }
}
