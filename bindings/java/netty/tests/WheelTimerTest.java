// SPDX-License-Identifier: MIT

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.asynchttpclient.AsyncHttpClient;
import org.asynchttpclient.Dsl;
import org.junit.jupiter.api.Test;
import timewheel.netty.WheelTimer;

/** What Debian's version of Netty's class lacks, or does not promise. */
class WheelTimerTest {
    /** Counts what became of one timeout: it must be exactly one thing. */
    private static final class Fates extends AtomicInteger implements TimerTask {
        private static final long serialVersionUID = 1;

        @Override
        public void run(Timeout timeout) {
            incrementAndGet();
        }
    }

    private static WheelTimer withExecutor(Executor executor) {
        return new WheelTimer(Executors.defaultThreadFactory(), 1, MILLISECONDS, 512, false, 0,
                executor);
    }

    @Test
    void theExecutorRunsTheTasks() throws InterruptedException {
        BlockingQueue<Runnable> handed = new LinkedBlockingQueue<>();
        try (WheelTimer timer = withExecutor(handed::add)) {
            Fates fates = new Fates();
            Timeout timeout = timer.newTimeout(fates, 5, MILLISECONDS);
            Runnable task = Timers.next(handed);
            assertTrue(timeout.isExpired());
            assertEquals(0, fates.get());
            task.run();
            assertEquals(1, fates.get());
        }
    }

    @Test
    void anExecutorThatRefusesStopsNoLaterTask() throws InterruptedException {
        AtomicInteger offers = new AtomicInteger();
        try (WheelTimer timer = withExecutor(task -> {
            if (offers.incrementAndGet() == 1) {
                throw new RejectedExecutionException("on purpose");
            }
            task.run();
        })) {
            timer.newTimeout(Timers.NOTHING, 0, MILLISECONDS);
            Timers.settle(timer);
            assertEquals(0, timer.pendingTimeouts());
        }
    }

    @Test
    void stopCancelsWhatItReturns() {
        WheelTimer timer = new WheelTimer();
        Timeout timeout = timer.newTimeout(Timers.NOTHING, 1, HOURS);
        assertEquals(Set.of(timeout), timer.stop());
        assertTrue(timeout.isCancelled());
        assertEquals(0, timer.pendingTimeouts());
        assertThrows(IllegalStateException.class, timer::start);
    }

    @Test
    void stopReturnsWhatWasDueBehindTheRunningTask() throws InterruptedException {
        WheelTimer timer = new WheelTimer();
        BlockingQueue<Timeout> behind = new LinkedBlockingQueue<>();
        CountDownLatch running = new CountDownLatch(1);
        timer.newTimeout(first -> {
            timer.newTimeout(slow -> {
                running.countDown();
                Thread.sleep(HOURS.toMillis(1));
            }, 0, MILLISECONDS);
            behind.add(timer.newTimeout(Timers.NOTHING, 0, MILLISECONDS));
        }, 0, MILLISECONDS);
        Timers.await(running);
        assertEquals(Set.of(behind.remove()), timer.stop());
    }

    @Test
    void aCancelFreesItsPlaceUnderTheLimitAtOnce() {
        try (WheelTimer timer =
                new WheelTimer(Executors.defaultThreadFactory(), 1, HOURS, 1, false, 1)) {
            for (int i = 0; i < 10_000; i++) {
                assertTrue(timer.newTimeout(Timers.NOTHING, 1, HOURS).cancel());
            }
        }
    }

    @Test
    void threadsThatAreRejectedLetNoOtherPastTheLimit() {
        try (WheelTimer timer =
                new WheelTimer(Executors.defaultThreadFactory(), 1, HOURS, 1, false, 2)) {
            IntStream.range(0, 200_000).parallel().forEach(attempt -> {
                try {
                    timer.newTimeout(Timers.NOTHING, 1, HOURS);
                } catch (RejectedExecutionException full) {
                    assertEquals(2, timer.pendingTimeouts());
                }
            });
            assertEquals(2, timer.stop().size());
        }
    }

    @Test
    void anyTickIsTaken() {
        Timers.on(new WheelTimer(1, NANOSECONDS), Timers::settle);
        Timers.on(new WheelTimer(30, DAYS), timer -> {
            Timeout timeout = timer.newTimeout(Timers.NOTHING, 1, DAYS);
            assertEquals(Set.of(timeout), timer.stop());
        });
    }

    @Test
    void eachTimeoutHasOneFateAmidRacesAndAStop() throws InterruptedException {
        for (int round = 0; round < 20; round++) {
            WheelTimer timer = new WheelTimer(round % 2 == 0 ? 100 : 1000, MICROSECONDS);
            List<CompletableFuture<List<Timeout>>> users = new ArrayList<>();
            for (int user = 0; user < 3; user++) {
                Random random = new Random(3L * round + user);
                users.add(CompletableFuture.supplyAsync(() -> useUntilStopped(timer, random),
                        body -> new Thread(body).start()));
            }
            Thread.sleep(5L * round);
            timer.stop().forEach(timeout -> ((Fates) timeout.task()).incrementAndGet());
            for (CompletableFuture<List<Timeout>> user : users) {
                user.join().forEach(timeout -> assertEquals(1, ((Fates) timeout.task()).get()));
            }
            assertEquals(0, timer.pendingTimeouts());
        }
    }

    private static List<Timeout> useUntilStopped(WheelTimer timer, Random random) {
        List<Timeout> all = new ArrayList<>();
        try {
            while (true) {
                int longest = random.nextBoolean() ? 20_000 : 4_000_000;
                all.add(timer.newTimeout(new Fates(), random.nextInt(longest), MICROSECONDS));
                Timeout old = all.get(all.size() - 1 - random.nextInt(Math.min(all.size(), 9000)));
                if (old.cancel()) {
                    ((Fates) old.task()).incrementAndGet();
                }
            }
        } catch (IllegalStateException stopped) {
            return all;
        }
    }

    @Test
    void aNewTimeoutDoesNotInheritTheDeadlineOfACancelledOne() throws InterruptedException {
        try (WheelTimer timer = new WheelTimer()) {
            List<Timeout> near = new ArrayList<>();
            for (int i = 0; i < 5000; i++) {
                near.add(timer.newTimeout(Timers.NOTHING, 200, MILLISECONDS));
            }
            Timers.settle(timer);
            near.forEach(Timeout::cancel);
            for (int i = 0; i < 500; i++) {
                timer.newTimeout(Timers.NOTHING, 1, HOURS);
            }
            CountDownLatch later = new CountDownLatch(1);
            timer.newTimeout(timeout -> later.countDown(), 250, MILLISECONDS);
            Timers.await(later);
            assertEquals(500, timer.stop().size());
        }
    }

    @Test
    void theSurvivorsOfManyFarTimeoutsRunInOrder() throws InterruptedException {
        try (WheelTimer timer = new WheelTimer()) {
            BlockingQueue<Timeout> ran = new LinkedBlockingQueue<>();
            List<Timeout> all = new ArrayList<>();
            for (int i = 0; i < 20_000; i++) {
                all.add(timer.newTimeout(ran::add, 1500, MILLISECONDS));
            }
            Timers.settle(timer);
            for (int i = 0; i < all.size(); i++) {
                // Some parcels become nearly empty, and others do not.
                if (i % (i < 10_000 ? 50 : 2) != 0) {
                    all.get(i).cancel();
                }
            }
            all.removeIf(Timeout::isCancelled);
            for (Timeout timeout : all) {
                assertEquals(timeout, Timers.next(ran));
            }
            assertEquals(0, timer.pendingTimeouts());
        }
    }

    @Test
    void aFewSurvivorsDoNotKeepTheMemoryOfAMillion() throws InterruptedException {
        try (WheelTimer timer = new WheelTimer()) {
            long before = usedHeap();
            List<Timeout> all = new ArrayList<>();
            for (int i = 0; i < 1_000_000; i++) {
                all.add(timer.newTimeout(Timers.NOTHING, 1, HOURS));
            }
            Timers.settle(timer);
            for (int i = 0; i < all.size(); i++) {
                if (i % 200 != 0) {
                    all.get(i).cancel();
                }
            }
            all = null;
            Timers.eventually(() -> usedHeap() - before < 1_500_000);
            assertEquals(5000, timer.stop().size());
        }
    }

    private static long usedHeap() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    @Test
    void theThreadSleepsWhileNothingIsDue() throws IOException, InterruptedException {
        try (WheelTimer timer = new WheelTimer()) {
            timer.newTimeout(Timers.NOTHING, 1, HOURS);
            BlockingQueue<Path> thread = new LinkedBlockingQueue<>();
            timer.newTimeout(timeout -> thread.add(Path.of("/proc/thread-self").toRealPath()), 0,
                    MILLISECONDS);
            Path schedules = Timers.next(thread).resolve("schedstat");
            Timers.eventually(() -> staysTheSame(schedules));
            assertFalse(Files.readString(schedules).startsWith("0 "));
        }
    }

    private static boolean staysTheSame(Path file) {
        try {
            String before = Files.readString(file);
            Thread.sleep(500);
            return before.equals(Files.readString(file));
        } catch (IOException | InterruptedException failure) {
            throw new AssertionError(failure);
        }
    }

    @Test
    void stoppedTimersLeaveNoDescriptor() {
        Timers.on(new WheelTimer(), Timers::settle);
        File descriptors = new File("/proc/self/fd");
        int before = descriptors.list().length;
        for (int i = 0; i < 100; i++) {
            Timers.on(new WheelTimer(), Timers::settle);
        }
        assertTrue(descriptors.list().length <= before);
    }

    @Test
    void asyncHttpClientTimesARequestOutWithIt() throws IOException {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        try (ServerSocket silent = new ServerSocket(0, 1, loopback);
                WheelTimer timer = new WheelTimer();
                AsyncHttpClient client = Dsl.asyncHttpClient(
                        Dsl.config().setNettyTimer(timer).setRequestTimeout(200))) {
            String url = "http://127.0.0.1:" + silent.getLocalPort();
            assertInstanceOf(TimeoutException.class, assertThrows(ExecutionException.class,
                    () -> client.prepareGet(url).execute().get()).getCause());
        }
    }
}
