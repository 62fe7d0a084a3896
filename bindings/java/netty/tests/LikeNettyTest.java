// SPDX-License-Identifier: MIT

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.HOURS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.lang.ref.WeakReference;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import timewheel.netty.WheelTimer;

/** What Netty documents or its users rely on. Each test runs on its class and on ours. */
class LikeNettyTest {
    @Test
    void aTaskRunsOnceWithItsOwnTimeout() {
        Timers.onBoth(timer -> {
            BlockingQueue<Timeout> ran = new LinkedBlockingQueue<>();
            TimerTask task = ran::add;
            Timeout timeout = timer.newTimeout(task, 20, MILLISECONDS);
            assertSame(timeout, Timers.next(ran));
            assertSame(timer, timeout.timer());
            assertSame(task, timeout.task());
            assertTrue(timeout.isExpired());
            assertFalse(timeout.cancel());
            assertFalse(timeout.isCancelled());
            Timers.settle(timer);
            assertEquals(0, ran.size());
        });
    }

    @Test
    void noTaskIsEarly() {
        Timers.onBoth(timer -> {
            BlockingQueue<Long> lateness = new LinkedBlockingQueue<>();
            for (int i = 0; i < 10_000; i++) {
                long deadline = System.nanoTime() + MICROSECONDS.toNanos(29L * i);
                timer.newTimeout(timeout -> lateness.add(System.nanoTime() - deadline), 29L * i,
                        MICROSECONDS);
            }
            for (int i = 0; i < 10_000; i++) {
                assertTrue(Timers.next(lateness) >= 0);
            }
        });
    }

    @Test
    void equalDelaysRunInTheOrderTheyWereSet() {
        Timers.onBoth(timer -> {
            BlockingQueue<Integer> ran = new LinkedBlockingQueue<>();
            for (int i = 0; i < 200_000; i++) {
                int number = i;
                timer.newTimeout(timeout -> ran.add(number), 1, MILLISECONDS);
            }
            for (int i = 0; i < 200_000; i++) {
                assertEquals(i, Timers.next(ran));
            }
        });
    }

    @Test
    void whatFellDueDuringASlowTaskRunsInOrderOfDeadline() {
        Timers.onBoth(timer -> {
            BlockingQueue<Long> ran = new LinkedBlockingQueue<>();
            timer.newTimeout(slow -> {
                for (long delay : new long[] {600, 1, 300}) {
                    timer.newTimeout(timeout -> ran.add(delay), delay, MILLISECONDS);
                }
                Thread.sleep(650);
            }, 0, MILLISECONDS);
            assertEquals(List.of(1L, 300L, 600L),
                    List.of(Timers.next(ran), Timers.next(ran), Timers.next(ran)));
        });
    }

    @Test
    void aShortDelayOvertakesALongOne() {
        Timers.onBoth(timer -> {
            Timeout far = timer.newTimeout(Timers.NOTHING, 1, HOURS);
            Timers.settle(timer);
            Timers.settle(timer);
            assertFalse(far.isExpired());
        });
    }

    @Test
    void aCancelledTaskNeverRuns() {
        Timers.onBoth(timer -> {
            AtomicInteger runs = new AtomicInteger();
            Timeout seen = timer.newTimeout(timeout -> runs.incrementAndGet(), 100, MILLISECONDS);
            CountDownLatch later = new CountDownLatch(1);
            // From a task, so that no pause of this thread can let them expire first.
            timer.newTimeout(first -> {
                seen.cancel();
                timer.newTimeout(timeout -> runs.incrementAndGet(), 0, MILLISECONDS).cancel();
                timer.newTimeout(timeout -> later.countDown(), 150, MILLISECONDS);
            }, 10, MILLISECONDS);
            Timers.await(later);
            assertEquals(seen.isCancelled() ? 0 : 1, runs.get());
        });
    }

    @Test
    void onlyTheFirstCancelSucceeds() {
        Timers.onBoth(timer -> {
            Timeout timeout = timer.newTimeout(Timers.NOTHING, 1, HOURS);
            assertFalse(timeout.isCancelled());
            assertTrue(timeout.cancel());
            assertFalse(timeout.cancel());
            assertTrue(timeout.isCancelled());
            assertFalse(timeout.isExpired());
        });
    }

    @Test
    void aCancelledTaskIsLetGoLongBeforeItsDeadline() {
        Timers.onBoth(timer -> {
            AtomicInteger captured = new AtomicInteger();
            Timeout kept = timer.newTimeout(Timers.NOTHING, 1, HOURS);
            Timeout timeout = timer.newTimeout(due -> captured.incrementAndGet(), 1, HOURS);
            Timers.settle(timer);
            WeakReference<TimerTask> task = new WeakReference<>(timeout.task());
            timeout.cancel();
            kept.cancel();
            timeout = null;
            Timers.eventually(() -> {
                System.gc();
                return task.get() == null;
            });
            assertTrue(kept.isCancelled());
        });
    }

    @Test
    void aNegativeDelayCountsAsNone() {
        Timers.onBoth(timer -> {
            CountDownLatch ran = new CountDownLatch(2);
            timer.newTimeout(timeout -> ran.countDown(), -1, DAYS);
            timer.newTimeout(timeout -> ran.countDown(), Long.MIN_VALUE, NANOSECONDS);
            Timers.await(ran);
        });
    }

    @Test
    void aDelayThatOverflowsStaysPending() {
        Timers.onBoth(timer -> {
            Set<Timeout> far = Set.of(timer.newTimeout(Timers.NOTHING, Long.MAX_VALUE, DAYS),
                    timer.newTimeout(Timers.NOTHING, Long.MAX_VALUE, NANOSECONDS),
                    timer.newTimeout(Timers.NOTHING, 101 * 366, DAYS));
            Timers.settle(timer);
            Timers.settle(timer);
            assertEquals(far, timer.stop());
        });
    }

    @Test
    void aTaskThatThrowsStopsNoOther() {
        Timers.onBoth(timer -> {
            Timeout failed = timer.newTimeout(timeout -> {
                throw new StackOverflowError("on purpose");
            }, 0, MILLISECONDS);
            Timers.settle(timer);
            Timers.settle(timer);
            assertTrue(failed.isExpired());
        });
    }

    @Test
    void anInterruptLeftByATaskStopsNothing() {
        Timers.onBoth(timer -> {
            BlockingQueue<Boolean> interrupted = new LinkedBlockingQueue<>();
            timer.newTimeout(first -> {
                timer.newTimeout(second -> interrupted.add(Thread.interrupted()), 300,
                        MILLISECONDS);
                Thread.currentThread().interrupt();
            }, 0, MILLISECONDS);
            assertFalse(Timers.next(interrupted));
        });
    }

    @Test
    void stopReturnsWhatNeitherRanNorWasCancelled() {
        Timers.onBoth(timer -> {
            Timeout seen = timer.newTimeout(Timers.NOTHING, 1, HOURS);
            Timeout cancelled = timer.newTimeout(Timers.NOTHING, 1, HOURS);
            Timers.settle(timer);
            cancelled.cancel();
            timer.newTimeout(Timers.NOTHING, 1, HOURS).cancel();
            Timeout fresh = timer.newTimeout(Timers.NOTHING, 1, HOURS);
            Set<Timeout> left = timer.stop();
            assertEquals(Set.of(seen, fresh), left);
            assertThrows(UnsupportedOperationException.class, left::clear);
            assertEquals(Set.of(), timer.stop());
        });
    }

    @Test
    void aStoppedTimerSaysSoInTheWordsThatClientsLookFor() {
        for (boolean started : new boolean[] {false, true}) {
            Timers.onBoth(timer -> {
                if (started) {
                    Timers.settle(timer);
                }
                assertEquals(Set.of(), timer.stop());
                assertEquals("cannot be started once stopped", assertThrows(
                        IllegalStateException.class, () -> Timers.settle(timer)).getMessage());
            });
        }
    }

    @Test
    void aTaskCannotStopItsTimer() {
        Timers.onBoth(timer -> {
            BlockingQueue<Exception> refused = new LinkedBlockingQueue<>();
            timer.newTimeout(timeout -> refused.add(
                    assertThrows(IllegalStateException.class, timer::stop)), 0, MILLISECONDS);
            Timers.next(refused);
            Timers.settle(timer);
        });
    }

    @Test
    void stopInterruptsATaskAndKeepsItsCallersInterrupt() {
        Timers.onBoth(timer -> {
            BlockingQueue<Thread> running = new LinkedBlockingQueue<>();
            timer.newTimeout(timeout -> {
                running.add(Thread.currentThread());
                Thread.sleep(2000L * Timers.PATIENCE_SECONDS);
                running.add(Thread.currentThread());
            }, 0, MILLISECONDS);
            Thread thread = Timers.next(running);
            Thread.currentThread().interrupt();
            timer.stop();
            assertTrue(Thread.interrupted());
            assertFalse(thread.isAlive());
            assertEquals(0, running.size());
        });
    }

    @Test
    void theFactorysThreadStartsWithTheFirstTimeout() {
        BlockingQueue<Thread> made = new LinkedBlockingQueue<>();
        ThreadFactory threads = body -> {
            made.add(new Thread(body));
            return made.peek();
        };
        Timers.onBoth(threads, 0, timer -> {
            Thread thread = made.remove();
            assertEquals(Thread.State.NEW, thread.getState());
            timer.newTimeout(timeout -> made.add(Thread.currentThread()), 0, MILLISECONDS);
            assertSame(thread, Timers.next(made));
        });
    }

    @Test
    void theLimitRejectsUntilOneIsCancelled() {
        Timers.onBoth(Executors.defaultThreadFactory(), 2, timer -> {
            Timeout first = timer.newTimeout(Timers.NOTHING, 1, HOURS);
            Timers.settle(timer);
            timer.newTimeout(Timers.NOTHING, 1, HOURS);
            assertThrows(RejectedExecutionException.class, () -> Timers.settle(timer));
            assertEquals(2, Timers.pending(timer));
            first.cancel();
            Timers.eventually(() -> Timers.pending(timer) == 1);
            Timers.settle(timer);
            assertEquals(1, Timers.pending(timer));
        });
    }

    @Test
    void nullsAreRefused() {
        Timers.onBoth(timer -> {
            assertThrows(NullPointerException.class, () -> timer.newTimeout(null, 1, HOURS));
            assertThrows(NullPointerException.class,
                    () -> timer.newTimeout(Timers.NOTHING, 1, null));
            assertEquals(0, Timers.pending(timer));
        });
    }

    @Test
    void badSettingsAreRefused() throws NoSuchMethodException {
        ThreadFactory threads = Executors.defaultThreadFactory();
        for (Class<?> type : List.of(HashedWheelTimer.class, WheelTimer.class)) {
            Constructor<?> make =
                    type.getConstructor(ThreadFactory.class, long.class, TimeUnit.class, int.class);
            assertRefused(NullPointerException.class, make, null, 1, HOURS, 1);
            assertRefused(NullPointerException.class, make, threads, 1, null, 1);
            assertRefused(IllegalArgumentException.class, make, threads, 0, HOURS, 1);
            assertRefused(IllegalArgumentException.class, make, threads, 1, HOURS, 0);
        }
    }

    @Test
    void weHaveEveryConstructorOfNettys() throws NoSuchMethodException {
        for (Constructor<?> theirs : HashedWheelTimer.class.getConstructors()) {
            Constructor<?> ours = WheelTimer.class.getConstructor(theirs.getParameterTypes());
            assertEquals(theirs.getModifiers(), ours.getModifiers());
        }
    }

    private static void assertRefused(Class<?> error, Constructor<?> make, Object... arguments) {
        assertEquals(error, assertThrows(InvocationTargetException.class,
                () -> make.newInstance(arguments)).getCause().getClass(), make.toString());
    }
}
