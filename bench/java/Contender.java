// SPDX-License-Identifier: MIT

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import java.util.concurrent.DelayQueue;
import java.util.concurrent.Delayed;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import timewheel.netty.WheelTimer;

/** A timer under test. Each has one thread for its tasks, and forgets what is cancelled. */
interface Contender {
    /** Fits every contender as it is, so that none pays for a wrapper. */
    interface Task extends Runnable, TimerTask {
        @Override
        default void run(Timeout timeout) {
            run();
        }
    }

    Object set(Task task, long delayNanos);

    void cancel(Object handle);

    void stop();

    /** Whether a cancel searches all the timers. */
    default boolean searches() {
        return false;
    }

    static Contender named(String name) {
        return switch (name) {
            case "WheelTimer, 1 ms" -> new OfNetty(new WheelTimer());
            case "WheelTimer, 100 ms" -> new OfNetty(new WheelTimer(100, MILLISECONDS));
            case "HashedWheelTimer, 1 ms" -> new OfNetty(new HashedWheelTimer(1, MILLISECONDS));
            case "HashedWheelTimer, 100 ms" -> new OfNetty(new HashedWheelTimer());
            case "ScheduledThreadPoolExecutor" -> new Pool();
            case "DelayQueue" -> new Queue();
            default -> throw new IllegalArgumentException(name);
        };
    }

    /** Netty's interface. */
    record OfNetty(Timer timer) implements Contender {
        @Override
        public Object set(Task task, long delayNanos) {
            return timer.newTimeout(task, delayNanos, NANOSECONDS);
        }

        @Override
        public void cancel(Object handle) {
            ((Timeout) handle).cancel();
        }

        @Override
        public void stop() {
            timer.stop();
        }
    }

    /** The JDK's scheduler. */
    final class Pool implements Contender {
        private final ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(1);

        Pool() {
            pool.setRemoveOnCancelPolicy(true);
        }

        @Override
        public Object set(Task task, long delayNanos) {
            return pool.schedule(task, delayNanos, NANOSECONDS);
        }

        @Override
        public void cancel(Object handle) {
            ((Future<?>) handle).cancel(false);
        }

        @Override
        public void stop() {
            pool.shutdownNow();
        }
    }

    /** The JDK's queue, and a thread that takes from it. */
    final class Queue implements Contender {
        private final DelayQueue<Entry> queue = new DelayQueue<>();
        private final Thread taker = new Thread(this::takeAll);

        private static final class Entry implements Delayed {
            private final Task task;
            private final long deadline;

            Entry(Task task, long deadline) {
                this.task = task;
                this.deadline = deadline;
            }

            @Override
            public long getDelay(TimeUnit unit) {
                return unit.convert(deadline - System.nanoTime(), NANOSECONDS);
            }

            @Override
            public int compareTo(Delayed other) {
                return Long.signum(deadline - ((Entry) other).deadline);
            }
        }

        Queue() {
            taker.start();
        }

        private void takeAll() {
            try {
                while (true) {
                    queue.take().task.run();
                }
            } catch (InterruptedException stopped) {
                queue.clear();
            }
        }

        @Override
        public Object set(Task task, long delayNanos) {
            Entry entry = new Entry(task, System.nanoTime() + delayNanos);
            queue.add(entry);
            return entry;
        }

        @Override
        public void cancel(Object handle) {
            queue.remove(handle);
        }

        @Override
        public void stop() {
            taker.interrupt();
        }

        @Override
        public boolean searches() {
            return true;
        }
    }
}
