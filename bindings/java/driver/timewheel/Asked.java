// SPDX-License-Identifier: MIT

package timewheel;

import com.google.gson.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Base64;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** One request of a scenario. Times are milliseconds. */
record Asked(JsonObject json) {
    private static final Map<String, Duration> UNITS = Map.of("s", Duration.ofSeconds(1),
            "m", Duration.ofMinutes(1), "h", Duration.ofHours(1));

    boolean has(String name) {
        return json.has(name);
    }

    String text(String name) {
        return has(name) ? json.get(name).getAsString() : "";
    }

    long number(String name) {
        return json.get(name).getAsLong();
    }

    Duration duration(String name) {
        return Duration.ofMillis(number(name));
    }

    Instant time(String name) {
        return Instant.ofEpochMilli(number(name));
    }

    String key() {
        return text("key");
    }

    If[] conditions() {
        return Stream.of(If.values()).filter(each -> has(each.name().toLowerCase(Locale.ROOT)))
                .toArray(If[]::new);
    }

    Selection selection() {
        Selection selection = Selection.prefix(text("prefix"));
        return has("state") ? selection.in(State.valueOf(text("state").toUpperCase(Locale.ROOT)))
                : selection;
    }

    Job job() {
        Job job;
        if (has("cron")) {
            job = Job.cron(key(), text("cron"), ZoneId.of(text("zone")));
        } else if (has("at") || has("delay")) {
            job = has("at") ? Job.at(key(), time("at")) : Job.after(key(), duration("delay"));
            if (has("every")) {
                job.repeating(duration("every"));
            }
        } else {
            job = Job.every(key(), duration("every"));
        }
        for (If condition : conditions()) {
            job.only(condition);
        }
        return job.payload(Base64.getDecoder().decode(text("payload")))
                .data(has("data") ? Long.parseUnsignedLong(text("data")) : 0);
    }

    Settings settings() {
        Settings settings = new Settings();
        for (String name : json.keySet()) {
            switch (name) {
                case "lease" -> settings.lease(duration(name));
                case "attempts" -> settings.attempts((int) number(name));
                case "backoff" -> settings.backoff(duration(name));
                case "backoff_max" -> settings.backoffMax(duration(name));
                case "max" -> settings.max(number(name));
                case "max_bytes" -> settings.maxBytes(number(name));
                case "max_running" -> settings.maxRunning((int) number(name));
                case "rate" -> settings.rate(rate());
                case "history" -> settings.history(duration(name));
                case "history_rows" -> settings.historyRows(number(name));
                default -> { }
            }
        }
        return settings;
    }

    // What makes no sense becomes a Rate that the package must refuse.
    private Rate rate() {
        String[] parts = text("rate").split("/");
        return new Rate(Integer.parseInt(parts[0]),
                UNITS.getOrDefault(parts[parts.length - 1], Duration.ZERO));
    }

    static Object show(Rate rate) {
        return UNITS.keySet().stream().filter(unit -> UNITS.get(unit).equals(rate.per()))
                .<Object>map(unit -> rate.count() + "/" + unit).findAny().orElse(rate.count());
    }
}
