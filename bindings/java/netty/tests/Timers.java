// SPDX-License-Identifier: MIT

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.function.BooleanSupplier;
import timewheel.netty.WheelTimer;

/** What the suites share. */
final class Timers {
    static final TimerTask NOTHING = timeout -> { };
    static final int PATIENCE_SECONDS = 30;

    /** A test of one timer, which is stopped afterwards. */
    interface Check {
        void on(Timer timer) throws Exception;
    }

    private Timers() {
    }

    static void onBoth(Check check) {
        onBoth(Executors.defaultThreadFactory(), 0, check);
    }

    /** Netty's goes first, so that a wrong test is told from a wrong timer. */
    static void onBoth(ThreadFactory threads, long limit, Check check) {
        on(new HashedWheelTimer(threads, 1, MILLISECONDS, 512, false, limit), check);
        on(new WheelTimer(threads, 1, MILLISECONDS, 512, false, limit), check);
    }

    static void on(Timer timer, Check check) {
        try {
            check.on(timer);
        } catch (Exception | AssertionError failure) {
            throw new AssertionError("on " + timer.getClass().getSimpleName() + ": " + failure,
                    failure);
        } finally {
            timer.stop();
        }
    }

    static long pending(Timer timer) {
        return timer instanceof WheelTimer ours ? ours.pendingTimeouts()
                : ((HashedWheelTimer) timer).pendingTimeouts();
    }

    /** Returns once the timer's thread has seen all that was set or cancelled before. */
    static void settle(Timer timer) throws InterruptedException {
        CountDownLatch ran = new CountDownLatch(1);
        timer.newTimeout(timeout -> ran.countDown(), 0, SECONDS);
        await(ran);
    }

    static void await(CountDownLatch latch) throws InterruptedException {
        assertTrue(latch.await(PATIENCE_SECONDS, SECONDS), "waited in vain");
    }

    static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
        T item = queue.poll(PATIENCE_SECONDS, SECONDS);
        assertNotNull(item, "waited in vain");
        return item;
    }

    static void eventually(BooleanSupplier condition) throws InterruptedException {
        long end = System.nanoTime() + SECONDS.toNanos(PATIENCE_SECONDS);
        while (!condition.getAsBoolean()) {
            assertTrue(System.nanoTime() - end < 0, "waited in vain");
            Thread.sleep(10);
        }
    }
}
