// SPDX-License-Identifier: MIT

package timewheel.netty;

import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import io.netty.util.internal.logging.InternalLogger;
import io.netty.util.internal.logging.InternalLoggerFactory;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/**
 * A {@link Timer} that takes the place of Netty's {@code HashedWheelTimer}, with the same
 * constructors. Its thread sleeps until something is due, so the default tick is 1 ms.
 *
 * <pre>{@code
 * Timer timer = new WheelTimer();
 * Timeout idle = timer.newTimeout(timeout -> channel.close(), 30, TimeUnit.SECONDS);
 * idle.cancel();
 * }</pre>
 */
public class WheelTimer implements Timer, AutoCloseable {
    private static final InternalLogger LOG = InternalLoggerFactory.getInstance(WheelTimer.class);
    /** Clients know a stopped timer by these words. */
    private static final String STOPPED = "cannot be started once stopped";
    /** Within what the engine takes, and past the life of any process. */
    private static final long LONGEST_DELAY_NANOS = TimeUnit.DAYS.toNanos(99 * 365);
    /** This many sets or cancels have the inbox read, so that no reading delays a task long. */
    private static final int CHANGES_PER_READING = 4096;
    private static final Executor ON_THIS_THREAD = Runnable::run;

    private final long tickNanos;
    private final Executor executor;
    private final Thread thread;
    private final Tally tally;
    private final Object lifecycle = new Object();
    /** Null unless it runs. */
    private volatile Dispatcher dispatcher;
    private boolean isStopped;
    private List<WheelTimeout> leftOver = List.of();

    /** Makes a timer with a tick of 1 ms. */
    public WheelTimer() {
        this(Executors.defaultThreadFactory());
    }

    /**
     * Makes a timer.
     *
     * @param tickDuration deadlines are rounded up to a multiple of this
     * @param unit of the tick
     */
    public WheelTimer(long tickDuration, TimeUnit unit) {
        this(Executors.defaultThreadFactory(), tickDuration, unit);
    }

    /**
     * Makes a timer.
     *
     * @param tickDuration deadlines are rounded up to a multiple of this
     * @param unit of the tick
     * @param ticksPerWheel must be positive, and has no effect
     */
    public WheelTimer(long tickDuration, TimeUnit unit, int ticksPerWheel) {
        this(Executors.defaultThreadFactory(), tickDuration, unit, ticksPerWheel);
    }

    /**
     * Makes a timer with a tick of 1 ms.
     *
     * @param threadFactory makes the timer's one thread
     */
    public WheelTimer(ThreadFactory threadFactory) {
        this(threadFactory, 1, TimeUnit.MILLISECONDS);
    }

    /**
     * Makes a timer.
     *
     * @param threadFactory makes the timer's one thread
     * @param tickDuration deadlines are rounded up to a multiple of this
     * @param unit of the tick
     */
    public WheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit) {
        this(threadFactory, tickDuration, unit, 1);
    }

    /**
     * Makes a timer.
     *
     * @param threadFactory makes the timer's one thread
     * @param tickDuration deadlines are rounded up to a multiple of this
     * @param unit of the tick
     * @param ticksPerWheel must be positive, and has no effect
     */
    public WheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit,
            int ticksPerWheel) {
        this(threadFactory, tickDuration, unit, ticksPerWheel, false);
    }

    /**
     * Makes a timer.
     *
     * @param threadFactory makes the timer's one thread
     * @param tickDuration deadlines are rounded up to a multiple of this
     * @param unit of the tick
     * @param ticksPerWheel must be positive, and has no effect
     * @param leakDetection has no effect
     */
    public WheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit,
            int ticksPerWheel, boolean leakDetection) {
        this(threadFactory, tickDuration, unit, ticksPerWheel, leakDetection, 0);
    }

    /**
     * Makes a timer that limits its timeouts.
     *
     * @param threadFactory makes the timer's one thread
     * @param tickDuration deadlines are rounded up to a multiple of this
     * @param unit of the tick
     * @param ticksPerWheel must be positive, and has no effect
     * @param leakDetection has no effect
     * @param maxPendingTimeouts beyond this many, a new one is rejected; no limit unless positive
     */
    public WheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit,
            int ticksPerWheel, boolean leakDetection, long maxPendingTimeouts) {
        this(threadFactory, tickDuration, unit, ticksPerWheel, leakDetection, maxPendingTimeouts,
                ON_THIS_THREAD);
    }

    /**
     * Makes a timer whose tasks run elsewhere.
     *
     * @param threadFactory makes the timer's one thread
     * @param tickDuration deadlines are rounded up to a multiple of this
     * @param unit of the tick
     * @param ticksPerWheel must be positive, and has no effect
     * @param leakDetection has no effect
     * @param maxPendingTimeouts beyond this many, a new one is rejected; no limit unless positive
     * @param taskExecutor runs the tasks; stopping the timer does not shut it down
     */
    public WheelTimer(ThreadFactory threadFactory, long tickDuration, TimeUnit unit,
            int ticksPerWheel, boolean leakDetection, long maxPendingTimeouts,
            Executor taskExecutor) {
        Objects.requireNonNull(threadFactory, "threadFactory");
        tickNanos = Engine.fitTick(Objects.requireNonNull(unit, "unit").toNanos(tickDuration));
        executor = Objects.requireNonNull(taskExecutor, "taskExecutor");
        if (tickDuration <= 0 || ticksPerWheel <= 0) {
            throw new IllegalArgumentException("tickDuration and ticksPerWheel must be positive,"
                    + " but are " + tickDuration + " and " + ticksPerWheel);
        }
        tally = new Tally(maxPendingTimeouts);
        thread = Objects.requireNonNull(threadFactory.newThread(this::dispatch), "its thread");
    }

    /**
     * Starts the thread, as the first timeout would.
     *
     * @throws IllegalStateException if the timer has been stopped
     */
    public void start() {
        running();
    }

    /**
     * {@inheritDoc}
     *
     * <p>A negative delay counts as none, and one of over 99 years as that long.
     */
    @Override
    public Timeout newTimeout(TimerTask task, long delay, TimeUnit unit) {
        Objects.requireNonNull(task, "task");
        long nanos = Objects.requireNonNull(unit, "unit").toNanos(delay);
        Inbox inbox = running().inbox;
        long now = Engine.now();
        long deadline = now + Math.max(0, Math.min(nanos, LONGEST_DELAY_NANOS));
        WheelTimeout timeout = new WheelTimeout(this, task, deadline);

        long number = tally.begin();
        if (!inbox.addNew(timeout, now)) {
            tally.end();
            throw new IllegalStateException(STOPPED);
        }
        if (number % CHANGES_PER_READING == 0) {
            inbox.wakeNow();
        }
        return timeout;
    }

    /**
     * Counts the timeouts that have neither expired nor been cancelled.
     *
     * @return how many there are
     */
    public long pendingTimeouts() {
        return tally.pending();
    }

    /**
     * Ends the thread, and interrupts a task that is running on it.
     *
     * @return the timeouts that this cancelled; none if the timer was stopped before
     * @throws IllegalStateException on the timer's own thread
     */
    @Override
    public Set<Timeout> stop() {
        if (Thread.currentThread() == thread) {
            throw new IllegalStateException("a task cannot stop the timer whose thread it is on");
        }
        Dispatcher stopping;
        synchronized (lifecycle) {
            if (isStopped) {
                return Set.of();
            }
            isStopped = true;
            stopping = dispatcher;
        }
        if (stopping != null) {
            stopping.stop();
        }
        awaitThread();

        Set<Timeout> cancelled = new HashSet<>();
        leftOver.stream().filter(Timeout::cancel).forEach(cancelled::add);
        leftOver = List.of();
        return Collections.unmodifiableSet(cancelled);
    }

    /** Does as {@link #stop()}. */
    @Override
    public void close() {
        stop();
    }

    void countCancel() {
        Dispatcher current = dispatcher;
        if (tally.end() % CHANGES_PER_READING == 0 && current != null) {
            current.inbox.wakeNow();
        }
    }

    /** Has the entry's timer taken out of the engine. It may be null. */
    void withdraw(Entry unwanted) {
        Dispatcher current = dispatcher;
        if (unwanted != null && current != null) {
            current.inbox.addUnwanted(unwanted);
        }
    }

    private Dispatcher running() {
        Dispatcher current = dispatcher;
        if (current != null) {
            return current;
        }
        synchronized (lifecycle) {
            if (isStopped || dispatcher == null && thread.getState() != Thread.State.NEW) {
                throw new IllegalStateException(STOPPED);
            }
            if (dispatcher == null) {
                startThread();
            }
            return dispatcher;
        }
    }

    private void startThread() {
        Dispatcher made = new Dispatcher(tickNanos);
        try {
            thread.start();
        } catch (RuntimeException | Error failure) {
            made.close();
            throw failure;
        }
        dispatcher = made;
    }

    private void dispatch() {
        Dispatcher own;
        synchronized (lifecycle) {
            own = dispatcher;
        }
        try {
            own.runUntilStopped(this::expire);
        } finally {
            // After a failure too, so that nobody sets a timeout that would never run.
            dispatcher = null;
            leftOver = own.close();
        }
    }

    private void awaitThread() {
        boolean wasInterrupted = false;
        while (thread.isAlive()) {
            // Again and again, since a task may ignore one.
            thread.interrupt();
            try {
                thread.join(50);
            } catch (InterruptedException interrupt) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void expire(WheelTimeout timeout) {
        if (!timeout.expire()) {
            return;
        }
        tally.end();
        try {
            executor.execute(() -> runTask(timeout));
        } catch (Throwable refusal) {
            LOG.warn("The timer's executor refused a task, which will not run.", refusal);
        }
    }

    private static void runTask(WheelTimeout timeout) {
        try {
            timeout.task().run(timeout);
        } catch (Throwable failure) {
            LOG.warn("A task of the timer failed.", failure);
        }
    }
}
