// SPDX-License-Identifier: MIT

package timewheel;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static timewheel.Support.HOUR;
import static timewheel.Support.LONG_AGO;
import static timewheel.Support.assertHas;
import static timewheel.Support.descriptors;
import static timewheel.Support.leased;
import static timewheel.Support.refused;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import timewheel.Support.Background;
import timewheel.WheelException.Reason;

class WorkerTest {
    private final Wheel wheel = Wheel.inProcess(leased().attempts(1));
    private final CountDownLatch started = new CountDownLatch(1);
    private final CountDownLatch gate = new CountDownLatch(1);
    private final Worker waiting = quiet(event -> {
        started.countDown();
        gate.await();
    });

    private Worker quiet(Handler handler) {
        return new Worker(wheel, handler).onError((event, failure) -> { });
    }

    @AfterEach
    void close() {
        wheel.close();
    }

    @Test
    void anInterruptEndsTheRunAndHandsJobsBack() throws Exception {
        wheel.set("a", LONG_AGO);
        Background<Boolean> running = new Background<>(() -> {
            waiting.grace(HOUR).run();
            return Thread.interrupted();
        });
        started.await();
        running.thread.interrupt();
        assertTrue(running.get());
        assertEquals(1, wheel.next().attempt());
    }

    @Test
    void onErrorMayCloseItsWorker() throws Exception {
        for (Handler failing : List.<Handler>of(event -> gate.await(), event -> {
            throw new IOException("refused");
        })) {
            wheel.set("a", LONG_AGO);
            Worker worker = new Worker(wheel, failing).timeLimit(Duration.ofMillis(300));
            worker.grace(HOUR).onError((event, failure) -> worker.close());
            assertEquals(State.DEAD, new Background<>(() -> {
                worker.run();
                return wheel.get("a").orElseThrow().state();
            }).get());
        }
    }

    @Test
    void closingWaitsForHandlers() throws Exception {
        wheel.set("a", LONG_AGO);
        waiting.start();
        started.await();
        assertThrows(IllegalStateException.class, waiting::run);
        Background<?> closing = new Background<>(Executors.callable(waiting::close)).asleep();
        gate.countDown();
        closing.get();
        assertEquals(1, wheel.status().acked());
    }

    @Test
    void aStopBeforeTheRunIsNotLost() {
        wheel.set("a", LONG_AGO);
        waiting.stop();
        waiting.run();
        assertEquals(0, wheel.status().delivered());
    }

    @Test
    void aHandlerMayCloseItsWorker() {
        AtomicReference<Worker> worker = new AtomicReference<>();
        worker.set(quiet(event -> worker.get().close()).grace(HOUR));
        wheel.set("a", LONG_AGO);
        worker.get().run();
        assertEquals(1, wheel.status().acked());
    }

    @Test
    void aListenerThatThrowsCostsNoPlace() {
        List<String> told = new CopyOnWriteArrayList<>();
        wheel.set("a", LONG_AGO);
        wheel.set("b", LONG_AGO);
        new Worker(wheel, event -> {
            throw new IllegalStateException("outer", new IOException("inner"));
        }).onError((event, failure) -> {
            told.add(event.key());
            throw new AssertionError("thrown on purpose");
        }).drain();
        assertEquals(List.of("a", "b"), told);
        assertHas(wheel.get("b").orElseThrow().error().orElseThrow(),
                "outer\nCaused by: java.io.IOException: inner\n    at timewheel.WorkerTest");
    }

    @Test
    void anInterruptDoesNotReachTheNextJob() {
        wheel.setMany(IntStream.range(0, 20).mapToObj(n -> Job.at("k" + n, LONG_AGO)).toList());
        quiet(event -> {
            Thread.sleep(1);
            Thread.currentThread().interrupt();
        }).drain();
        assertEquals(20, wheel.status().acked());
    }

    @Test
    void aRefusalToStartLeaksNothing() {
        long before = descriptors();
        try (Wheel unleased = Wheel.inProcess()) {
            refused(Reason.NO_LEASE, new Worker(unleased, event -> { })::start);
        }
        assertTrue(descriptors() <= before);
    }
}
