// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/**
 * Runs a handler for each job of a wheel, and takes none that it cannot start at once.
 *
 * <p>A job is acknowledged when its handler returns, and retried when that throws. A handler is
 * interrupted at the time limit, when the grace is over, and when its lease runs out. If it has not
 * ended two seconds later it is left behind, and another takes its place. One whose job is
 * cancelled is interrupted too, and keeps its place until it ends.
 *
 * <p>When the JVM shuts down, as at SIGTERM, the worker stops, and the JVM waits for it. A second
 * signal ends the grace. A handler that calls System.exit has failed its attempt.
 *
 * <p>Its durations are real time, on a manual wheel too. Settings count from its next start.
 */
public final class Worker implements Runnable, AutoCloseable {
    private static final long DEFAULT = -1;
    // Enough for handlers to wind down. It is passed only if the wheel's server hangs.
    private static final long SECONDS_AFTER_INTERRUPT = 5;

    private final Handle handle;
    private final Routes routes;
    private int concurrency = 1;
    private long timeLimit = DEFAULT;
    private long grace = DEFAULT;
    private BiConsumer<Event, Throwable> onError = Failures::log;
    private Shift latest;
    private boolean stopped;

    /** Makes a worker with one handler for all jobs. */
    public Worker(Wheel wheel, Handler handler) {
        this(wheel, Map.of("", handler));
    }

    /**
     * Makes a worker with a handler for each prefix of a key. The longest wins. A job that matches
     * none fails, so that a newer worker can take it later.
     */
    public Worker(Wheel wheel, Map<String, ? extends Handler> handlers) {
        handle = wheel.handle;
        routes = new Routes(handlers);
    }

    /** Sets how many handlers may run at once, each on a thread of its own. One by default. */
    public synchronized Worker concurrency(int handlers) {
        if (handlers < 1) {
            throw WheelException.invalid("the concurrency is less than 1");
        }
        concurrency = handlers;
        return this;
    }

    /** Sets how long a handler may run until it has failed; zero for ever. An hour by default. */
    public synchronized Worker timeLimit(Duration limit) {
        timeLimit = Values.nanos("the time limit", limit);
        return this;
    }

    /**
     * Sets how long handlers may go on after a stop. Then their jobs are handed back, with no
     * attempt used. 30 seconds by default.
     */
    public synchronized Worker grace(Duration length) {
        grace = Values.nanos("the grace", length);
        return this;
    }

    /**
     * Sets who is told of a failed handler or answer, a time limit and a lost lease, from many
     * threads. By default they are warnings of the System.Logger "timewheel".
     */
    public synchronized Worker onError(BiConsumer<Event, Throwable> listener) {
        onError = Objects.requireNonNull(listener);
        return this;
    }

    /**
     * Works until it is stopped. An interrupt is as {@link #stopNow} for this run, which then
     * returns with the thread's interrupt status set.
     *
     * @throws WheelException NO_LEASE on a private or in-process wheel with none; or, after the
     *     grace, why it could not go on, such as CLOSED or GONE
     * @throws IllegalStateException if it is running already
     */
    @Override
    public void run() {
        begin(false).ifPresent(Worker::awaitAndRethrow);
    }

    /** Works as {@link #run}, until nothing is due and no handler runs. It suits tests. */
    public void drain() {
        begin(true).ifPresent(Worker::awaitAndRethrow);
    }

    /**
     * Works as {@link #run} in the background, which keeps the JVM alive, and returns this worker.
     * If it cannot go on, that is logged.
     */
    public Worker start() {
        begin(false).ifPresent(shift -> shift.ended.thenAccept(fault -> {
            if (fault != null) {
                Failures.log("the worker has stopped", fault);
            }
        }));
        return this;
    }

    /** Has it take no more jobs, now or at a later start. The grace begins. It does not wait. */
    public void stop() {
        stop(false);
    }

    /** Stops it with no grace. It does not wait. */
    public void stopNow() {
        stop(true);
    }

    /** Stops it, and waits until it has ended. An interrupt ends the grace. */
    @Override
    public void close() {
        stop(false).filter(shift -> !shift.runsOnThisThread()).ifPresent(Worker::await);
    }

    private synchronized Optional<Shift> stop(boolean now) {
        stopped = true;
        if (latest != null) {
            latest.stop(now);
        }
        return Optional.ofNullable(latest);
    }

    private synchronized Optional<Shift> begin(boolean untilIdle) {
        if (latest != null && !latest.ended.isDone()) {
            throw new IllegalStateException("the worker is running already");
        } else if (stopped) {
            return Optional.empty();
        }
        latest = Shift.start(handle,
                new Shift.Plan(routes, concurrency, timeLimit, grace, onError, untilIdle));
        return Optional.of(latest);
    }

    private static void awaitAndRethrow(Shift shift) {
        await(shift);
        shift.awaitReports();
        Throwable fault = shift.ended.getNow(null);
        if (fault != null) {
            throw Errands.unchecked(fault);
        }
    }

    private static void await(Shift shift) {
        try {
            shift.ended.get();
        } catch (InterruptedException interrupt) {
            shift.stop(true);
            shift.ended.copy().completeOnTimeout(null, SECONDS_AFTER_INTERRUPT, TimeUnit.SECONDS)
                    .join();
            Thread.currentThread().interrupt();
        } catch (ExecutionException impossible) {
            throw new AssertionError(impossible);
        }
    }
}
