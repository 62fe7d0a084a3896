// SPDX-License-Identifier: MIT

package timewheel;

import com.google.gson.JsonElement;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** A worker whose handlers do what bindings/tests/rig.py says. */
final class DrivenWorker {
    private final Wheel wheel;
    private final Path folder;

    private static final class Unprintable extends Exception {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
            throw new IllegalStateException(this);
        }
    }

    private DrivenWorker(Wheel wheel, Path folder) {
        this.wheel = wheel;
        this.folder = folder;
    }

    static void start(Wheel wheel, Asked asked) {
        DrivenWorker driven = new DrivenWorker(wheel, Path.of(asked.text("folder")));
        Worker worker;
        try {
            worker = driven.configured(asked);
        } catch (WheelException refusal) {
            driven.note("refused " + refusal.getMessage());
            return;
        }
        // A signal would end the JVM, which serves many scenarios. ShutdownTest lets it do that.
        AtomicBoolean isSecond = new AtomicBoolean();
        Shutdown.atSignal(() -> {
            if (isSecond.getAndSet(true)) {
                worker.stopNow();
            } else {
                worker.stop();
            }
        });
        Errands.daemon(() -> driven.run(worker), "driven").start();
    }

    private void run(Worker worker) {
        try {
            worker.run();
            note("ended");
        } catch (WheelException refusal) {
            note("refused " + refusal.getMessage());
        }
    }

    private Worker configured(Asked asked) {
        Worker worker = asked.has("prefixes") ? new Worker(wheel, byPrefix(asked))
                : new Worker(wheel, this::handle);
        if (asked.has("concurrency")) {
            worker.concurrency((int) asked.number("concurrency"));
        }
        if (asked.has("time_limit")) {
            worker.timeLimit(asked.duration("time_limit"));
        }
        if (asked.has("grace")) {
            worker.grace(asked.duration("grace"));
        }
        return worker;
    }

    private Map<String, Handler> byPrefix(Asked asked) {
        Map<String, Handler> handlers = new HashMap<>();
        for (JsonElement prefix : asked.json().getAsJsonArray("prefixes")) {
            handlers.put(prefix.getAsString(), event -> {
                note("by " + prefix.getAsString() + " " + event.key());
                handle(event);
            });
        }
        return handlers;
    }

    private void handle(Event event) throws Exception {
        note("start " + event.key() + " " + event.attempt());
        switch (event.text()) {
            case "ok" -> { }
            case "fail", "unfinished" -> throw new IOException("failed");
            case "garbled" -> throw new IOException("a\0b\udc80c" + "é".repeat(5000));
            case "unprintable" -> throw new Unprintable();
            case "crash" -> throw new StackOverflowError("crashed");
            // No thread can hold up the others.
            case "block" -> Thread.sleep(3000);
            case "other" -> set("other", event);
            case "bury" -> event.bury();
            case "again" -> set(event.key(), event);
            default -> { }
        }
        if (Set.of("wait", "deaf", "bury", "again").contains(event.text())) {
            awaitGate(event);
        }
    }

    private void set(String key, Event event) {
        wheel.set(key, Duration.ZERO, "ok");
        note("set " + event.key());
    }

    private void awaitGate(Event event) {
        while (Files.exists(folder) && !Files.exists(folder.resolve("gate"))) {
            try {
                Thread.sleep(50);
            } catch (InterruptedException told) {
                if (!event.text().equals("deaf")) {
                    note("told " + event.key());
                    return;
                }
            }
        }
    }

    private void note(String line) {
        try {
            Files.writeString(folder.resolve("notes"), line + "\n", StandardOpenOption.APPEND);
        } catch (NoSuchFileException gone) {
            // A handler that was left behind has outlasted its scenario.
            return;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
