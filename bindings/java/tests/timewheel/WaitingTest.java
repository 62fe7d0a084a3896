// SPDX-License-Identifier: MIT

package timewheel;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static timewheel.Support.HOUR;
import static timewheel.Support.LONG_AGO;
import static timewheel.Support.descriptors;
import static timewheel.Support.leased;
import static timewheel.Support.signal;
import static timewheel.Support.until;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import timewheel.Support.Background;
import timewheel.Support.Server;
import timewheel.WheelException.Reason;

class WaitingTest {
    private static void assertClosed(Throwable failure) {
        assertEquals(Reason.CLOSED, assertInstanceOf(WheelException.class, failure).reason());
    }

    private static void assertInterruptible(Callable<?> call) throws InterruptedException {
        Background<?> waiting = new Background<>(call).asleep();
        waiting.thread.interrupt();
        assertInstanceOf(InterruptedException.class, waiting.failure());
    }

    private static Object sync(Wheel wheel) throws InterruptedException {
        wheel.sync();
        return null;
    }

    @Test
    void anInterruptEndsAReadAndTakesNothing() throws Exception {
        try (Wheel wheel = Wheel.inProcess()) {
            assertInterruptible(wheel::next);
            Background<Event> first = new Background<Event>(wheel::next).asleep();
            assertInterruptible(wheel::next);
            wheel.set("a", Duration.ofMillis(10));
            assertEquals("a", first.get().key());

            wheel.set("b", LONG_AGO);
            Thread.currentThread().interrupt();
            assertThrows(InterruptedException.class, wheel::next);
            assertEquals("b", wheel.next(Duration.ZERO).orElseThrow().key());
        }
    }

    @Test
    void eachEventGoesToOneOfManyReaders() throws Exception {
        try (Wheel wheel = Wheel.inProcess()) {
            List<Background<Event>> readers = new ArrayList<>();
            for (int number = 0; number < 20; number++) {
                readers.add(new Background<Event>(wheel::next).asleep());
            }
            assertEquals(Optional.empty(), wheel.next(Duration.ofMillis(20)));
            wheel.setMany(IntStream.range(0, 20).mapToObj(n -> Job.at("k" + n, LONG_AGO)).toList());
            Set<String> keys = new HashSet<>();
            for (Background<Event> reader : readers) {
                keys.add(reader.get().key());
            }
            assertEquals(20, keys.size());
        }
    }

    @Test
    void anInterruptOrACloseEndsWaitsForAServerThatHangs() throws Exception {
        try (Server server = new Server()) {
            Wheel wheel = server.wheel;
            wheel.set("a", HOUR);
            wheel.sync();
            List<Background<?>> waiting = new ArrayList<>();
            waiting.add(new Background<Event>(wheel::next).asleep());
            signal(server.process, "STOP");
            List<Callable<?>> calls = List.of(() -> sync(wheel), wheel.history()::list, () -> {
                wheel.history().follow(entry -> { });
                return null;
            });
            for (Callable<?> call : calls) {
                assertInterruptible(call);
                waiting.add(new Background<>(call).asleep());
            }
            wheel.close();
            waiting.forEach(each -> assertClosed(each.failure()));
        }
    }

    @Test
    void closingAmidCallsIsSafeInTheProcess() throws Exception {
        raceWithCloses(150, () -> Wheel.inProcess(leased()));
    }

    @Test
    void closingAmidCallsIsSafeOnAServer() throws Exception {
        try (Server server = new Server()) {
            raceWithCloses(30, () -> Wheel.open("orders"));
            assertTrue(server.wheel.status().set() > 0);
        }
    }

    private static void raceWithCloses(int rounds, Supplier<Wheel> opener) throws Exception {
        long before = descriptors();
        for (int round = 0; round < rounds; round++) {
            Wheel wheel = opener.get();
            List<Background<?>> users = new ArrayList<>();
            for (Callable<?> use : usesOf(wheel)) {
                users.add(new Background<>(() -> {
                    while (true) {
                        use.call();
                    }
                }));
            }
            Thread.sleep(round % 8);
            Background<?> otherCloser = new Background<>(Executors.callable(wheel::close));
            wheel.close();
            otherCloser.get();
            users.forEach(user -> assertClosed(user.failure()));
        }
        until(() -> descriptors() <= before);
    }

    private static List<Callable<?>> usesOf(Wheel wheel) {
        Runnable setter = () -> wheel.set("k" + System.nanoTime() % 50, LONG_AGO, "payload");
        Worker worker = new Worker(wheel, event -> { }).concurrency(2).onError((event, why) -> { });
        return List.of(Executors.callable(setter), wheel::list, wheel::status, wheel::now,
                Executors.callable(worker), wheel::next, () -> {
                    wheel.read(8, Duration.ofMillis(1)).forEach(Event::ack);
                    return null;
                });
    }
}
