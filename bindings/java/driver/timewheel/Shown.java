// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** The package's values, as the scenarios expect them. */
final class Shown {
    private Shown() {
    }

    static Map<Object, Object> object(Object... namesAndValues) {
        Map<Object, Object> object = new HashMap<>();
        for (int at = 0; at < namesAndValues.length; at += 2) {
            object.put(namesAndValues[at], namesAndValues[at + 1]);
        }
        return object;
    }

    private static String word(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    static Object job(StoredJob job) {
        return object("key", job.key(),
                "payload", Base64.getEncoder().encodeToString(job.payload()),
                "data", Long.toUnsignedString(job.data()), "state", word(job.state()),
                "attempt", job.attempt(), "count", job instanceof Event event ? event.count() : 0,
                "cron", job.cron().orElse(null), "zone", job.zone().orElse(null),
                "error", job.error().orElse(null), "failing", job.isFailing());
    }

    static Object status(Status status) {
        return object("pending", status.pending(), "due", status.due(), "leased", status.leased(),
                "dead", status.dead(), "paused", status.paused(), "failing", status.failing(),
                "throttled", status.throttled(), "relayed", status.relayed(),
                "oldest_running", status.oldestRunning().toMillis());
    }

    static Object config(Config config) {
        return object("lease", config.lease().toMillis(), "attempts", config.attempts(),
                "backoff", config.backoff().toMillis(),
                "backoff_max", config.backoffMax().toMillis(), "max", config.max(),
                "max_bytes", config.maxBytes(), "rate", Asked.show(config.rate()),
                "max_running", config.maxRunning(), "history", config.history().toMillis(),
                "history_rows", config.historyRows());
    }

    static Object entry(HistoryEntry entry) {
        return object("time", entry.time().toEpochMilli(),
                "key", entry.key().isEmpty() ? null : entry.key(), "outcome", word(entry.outcome()),
                "attempt", entry.attempt() == 0 ? null : entry.attempt(),
                "late", entry.late().map(Duration::toMillis).orElse(null),
                "ran", entry.ran().map(Duration::toMillis).orElse(null),
                "error", entry.error().orElse(null));
    }
}
