// SPDX-License-Identifier: MIT

package timewheel;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.DateTimeException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** Runs the scenarios of bindings/tests: a JSON request a line, and an answer to each. */
final class Driver {
    private static final int MOST_EVENTS = 100;

    private final Map<String, Event> latest = new HashMap<>();
    private Wheel wheel;
    private Thread follower;
    private List<Object> followed;

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Driver driver = new Driver();
        Gson gson = new GsonBuilder().serializeNulls().create();
        var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            Asked asked = new Asked(JsonParser.parseString(line).getAsJsonObject());
            out.println(gson.toJson(driver.answer(asked)));
        }
        System.exit(0);
    }

    private Object answer(Asked asked) throws InterruptedException {
        try {
            return Shown.object("ok", query(asked));
        } catch (WheelException refusal) {
            boolean isClosed = refusal.reason() == WheelException.Reason.CLOSED;
            return Map.of("error", isClosed ? "closed" : refusal.errno());
        } catch (IllegalArgumentException | DateTimeException noSuchStateOrZone) {
            return Map.of("error", "invalid");
        }
    }

    private Object query(Asked asked) throws InterruptedException {
        return switch (asked.text("op")) {
            case "read" -> read(asked.duration("timeout"));
            case "get" -> wheel.get(asked.key()).map(Shown::job).orElse(null);
            case "list" -> wheel.list(asked.selection()).stream().map(Shown::job).toList();
            case "status" -> Shown.status(wheel.status());
            case "count" -> wheel.count(asked.selection());
            case "cancel_all" -> wheel.cancelAll(asked.selection());
            case "revive_all" -> wheel.reviveAll(asked.selection());
            case "config" -> Shown.config(
                    wheel.configure(new Asked(asked.json().getAsJsonObject("changes")).settings()));
            case "history" -> history(asked).list().stream().map(Shown::entry).toList();
            case "followed" -> Map.of("entries", followed, "ended", !follower.isAlive());
            default -> {
                act(asked);
                yield null;
            }
        };
    }

    private void act(Asked asked) throws InterruptedException {
        switch (asked.text("op")) {
            case "open" -> open(asked);
            case "close" -> close();
            case "set" -> wheel.set(asked.job());
            case "set_many" -> wheel.setMany(asked.json().getAsJsonArray("jobs").asList().stream()
                    .map(each -> new Asked(each.getAsJsonObject()).job()).toList());
            case "cancel" -> wheel.cancel(asked.key(), asked.conditions());
            case "revive" -> wheel.revive(asked.key(), asked.conditions());
            case "move" -> move(asked);
            case "run_now" -> wheel.runNow(asked.key(), asked.conditions());
            case "pause" -> wheel.pause();
            case "resume" -> wheel.resume();
            case "clear" -> wheel.clear();
            case "sync" -> wheel.sync();
            case "advance" -> wheel.advance(asked.duration("by"));
            case "set_wall_time" -> wheel.setWallTime(asked.time("at"));
            case "follow" -> follow(wheel.history());
            case "unfollow" -> follower.interrupt();
            case "work" -> DrivenWorker.start(wheel, asked);
            default -> answerEvent(latest.get(asked.key()), asked, asked.conditions());
        }
    }

    private void close() {
        if (wheel != null) {
            wheel.close();
        }
    }

    private void open(Asked asked) {
        close();
        wheel = switch (asked.text("kind")) {
            case "user" -> Wheel.user();
            case "named" -> Wheel.open(asked.text("name"));
            case "private" -> Wheel.inKernel(asked.settings());
            default -> asked.has("manual") ? Wheel.manual(asked.settings())
                    : Wheel.inProcess(asked.settings());
        };
    }

    private void move(Asked asked) {
        if (asked.has("at")) {
            wheel.move(asked.key(), asked.time("at"), asked.conditions());
        } else {
            wheel.move(asked.key(), asked.duration("delay"), asked.conditions());
        }
    }

    private static void answerEvent(Event event, Asked asked, If[] conditions) {
        switch (asked.text("op") + (asked.has("delay") ? " delay" : "")
                + (asked.has("error") ? " error" : "")) {
            case "ack" -> event.ack(conditions);
            case "bury" -> event.bury(conditions);
            case "bury error" -> event.bury(asked.text("error"), conditions);
            case "retry" -> event.retry(conditions);
            case "retry error" -> event.retry(asked.text("error"), conditions);
            case "retry delay" -> event.retry(asked.duration("delay"), conditions);
            case "retry delay error" ->
                    event.retry(asked.duration("delay"), asked.text("error"), conditions);
            case "snooze delay" -> event.snooze(asked.duration("delay"), conditions);
            case "extend" -> event.extend(conditions);
            case "extend delay" -> event.extend(asked.duration("delay"), conditions);
            default -> throw new UnsupportedOperationException(asked.text("op"));
        }
    }

    private List<Object> read(Duration timeout) throws InterruptedException {
        List<Object> all = new ArrayList<>();
        for (List<Event> events = wheel.read(MOST_EVENTS, timeout); !events.isEmpty();
                events = wheel.poll(MOST_EVENTS)) {
            for (Event event : events) {
                latest.put(event.key(), event);
                all.add(Shown.job(event));
            }
        }
        return all;
    }

    private History history(Asked asked) {
        History history = asked.has("key") ? wheel.history().of(asked.key()) : wheel.history();
        return asked.has("since") ? history.since(asked.time("since")) : history;
    }

    private void follow(History history) {
        List<Object> entries = new CopyOnWriteArrayList<>();
        followed = entries;
        follower = Errands.daemon(() -> {
            try {
                history.follow(entry -> entries.add(Shown.entry(entry)));
            } catch (InterruptedException unfollowed) {
                return;
            } catch (WheelException failure) {
                if (failure.reason() != WheelException.Reason.CLOSED) {
                    entries.add(Map.of("key", failure.toString(), "outcome", "thrown"));
                }
            }
        }, "follower");
        follower.start();
    }
}
