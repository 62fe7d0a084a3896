// SPDX-License-Identifier: MIT

package timewheel;

import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;

/**
 * One run of a Worker. The library has the rules and renews the leases. One thread does what its
 * steps say, and only that one calls it; the others leave word and ring the bell.
 */
final class Shift {
    private static final String CALL = "work";
    private static final long SECONDS_FOR_REPORTS = 2;

    /** A Worker's settings, as they were when it started. */
    record Plan(Routes routes, int concurrency, long timeLimit, long grace,
            BiConsumer<Event, Throwable> onError, boolean untilIdle) {
    }

    /** How a handler ended. The failure is null if it succeeded. */
    private record Ending(Run run, String failure) {
    }

    /** It completes with what stopped the worker, or with null. */
    final CompletableFuture<Throwable> ended = new CompletableFuture<>();

    private final Handle handle;
    private final Plan plan;
    private final Bell bell = new Bell(CALL);
    private final Runnable ring = bell::ring;
    private final Map<Long, Run> runs = new ConcurrentHashMap<>();
    private final Queue<Ending> endings = new ConcurrentLinkedQueue<>();
    private final ExecutorService handlers =
            Executors.newCachedThreadPool(work -> Errands.daemon(work, "timewheel-handler"));
    // Apart from the worker's thread, since onError may close the worker or call System.exit.
    private final ExecutorService reports =
            Executors.newSingleThreadExecutor(work -> Errands.daemon(work, "timewheel-reports"));
    private volatile boolean askedToStop;
    private volatile boolean askedToStopNow;

    private long wheel;
    private long worker;
    private boolean stopping;
    private boolean graceIsOver;
    private Throwable fault;

    private Shift(Handle handle, Plan plan) {
        this.handle = handle;
        this.plan = plan;
    }

    static Shift start(Handle handle, Plan plan) {
        Shift shift = new Shift(handle, plan);
        try {
            shift.begin();
        } catch (RuntimeException | Error refusal) {
            shift.end();
            throw refusal;
        }
        return shift;
    }

    private void begin() {
        wheel = handle.enter(CALL);
        long[] made = {0};
        handle.call(CALL, entered -> Native.newWorker(entered, plan.concurrency, plan.timeLimit,
                plan.grace, plan.untilIdle, made));
        worker = made[0];
        handle.atClose(ring);
        Shutdown.add(this);
        Thread thread = new Thread(this::work, "timewheel-worker");
        thread.setDaemon(false);
        thread.start();
    }

    private void end() {
        runs.values().forEach(Run::interrupt);
        Native.freeWorker(worker);
        handlers.shutdown();
        reports.shutdown();
        handle.forget(ring);
        bell.close();
        if (wheel != 0) {
            handle.leave();
        }
        Shutdown.remove(this);
        ended.complete(fault);
    }

    /** For a shift that has ended. An onError that is stuck is not waited for. */
    void awaitReports() {
        try {
            reports.awaitTermination(SECONDS_FOR_REPORTS, TimeUnit.SECONDS);
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
        }
    }

    void stop(boolean now) {
        askedToStop = true;
        if (now) {
            askedToStopNow = true;
        }
        bell.ring();
    }

    boolean runsOnThisThread() {
        return runs.values().stream().anyMatch(Run::isOnThisThread);
    }

    /** Else such a job would be handed back with no attempt used, and end every worker in turn. */
    void failHandlersThatExit() {
        for (Run run : runs.values()) {
            run.stackIfExiting().ifPresent(calls -> {
                Throwable failure = new IllegalStateException("the handler called System.exit");
                failure.setStackTrace(calls);
                if (run.claimReport()) {
                    report(run, failure);
                }
                conclude(run, failure);
            });
        }
    }

    private void work() {
        try {
            while (takeStep()) {
                continue;
            }
        } catch (RuntimeException | Error failure) {
            fault = failure;
        } finally {
            end();
        }
    }

    /** Returns false once the worker has ended. */
    private boolean takeStep() {
        passOnStops();
        for (Ending ending = endings.poll(); ending != null; ending = endings.poll()) {
            finish(ending.run, ending.failure);
        }
        long[] receipt = {0};
        Records taken = new Records(handle);
        int step = Native.nextStep(worker, wheel, receipt, taken);
        if (step == Native.STEP_WAIT) {
            int result = bell.await(Native.workerFd(worker));
            if (result < 0) {
                throw WheelException.of(CALL, null, result);
            }
        } else if (step < 0) {
            beginGrace(WheelException.of(CALL, null, step));
        } else if (step == Native.STEP_RUN) {
            startHandler(new Run(taken.events().get(0)));
        } else if (step != Native.STEP_END) {
            stopHandler(runs.get(receipt[0]), step);
        }
        return step != Native.STEP_END;
    }

    private void passOnStops() {
        if (askedToStop) {
            beginGrace(null);
        } else if (handle.isClosed()) {
            beginGrace(WheelException.closed(CALL));
        }
        if (askedToStopNow && !graceIsOver) {
            graceIsOver = true;
            Native.stop(worker, true);
        }
    }

    private void beginGrace(WheelException cause) {
        if (!stopping) {
            stopping = true;
            fault = cause;
            Native.stop(worker, false);
        }
    }

    private void startHandler(Run run) {
        runs.put(run.event.receipt(), run);
        handlers.execute(() -> run.perform(plan.routes, failure -> conclude(run, failure)));
    }

    private void conclude(Run run, Throwable failure) {
        // This is all that is left if describing it runs out of memory.
        String text = failure == null ? null : "";
        try {
            if (failure != null) {
                text = Failures.describe(failure);
                if (run.claimReport()) {
                    reportHere(run, failure);
                }
            }
        } finally {
            endings.add(new Ending(run, text));
            bell.ring();
        }
    }

    private void stopHandler(Run run, int step) {
        boolean isNews = run.claimReport();
        run.interrupt();
        if (step == Native.STEP_CANCELLED) {
            reportLoss(run, ", as the job was cancelled");
        } else if (step == Native.STEP_LOST) {
            reportLoss(run, ", which ran out");
        } else if (step == Native.STEP_TIME_LIMIT && isNews) {
            report(run, new TimeoutException("the handler passed its time limit"));
        } else if (step == Native.STEP_GIVE_UP) {
            report(run, new TimeoutException("the handler does not stop, and is left behind"));
            finish(run, "the handler did not return");
        }
    }

    private void finish(Run run, String failure) {
        if (!runs.remove(run.event.receipt(), run)) {
            return;
        }
        int outcome = Native.finish(worker, run.event.receipt(),
                failure == null ? null : Values.error(failure));
        if (outcome < 0) {
            report(run, WheelException.of("answer", run.event.key(), outcome));
        } else if (outcome == Native.OUTCOME_LOST) {
            reportLoss(run, " before the handler ended");
        }
    }

    private void reportLoss(Run run, String how) {
        report(run, WheelException.worded(CALL, null, Native.ENOENT, "lost the lease" + how));
    }

    private void report(Run run, Throwable failure) {
        try {
            reports.execute(() -> reportHere(run, failure));
        } catch (RejectedExecutionException afterTheEnd) {
            Failures.log(run.event, failure);
        }
    }

    private void reportHere(Run run, Throwable failure) {
        try {
            plan.onError.accept(run.event, failure);
        } catch (Throwable another) {
            Failures.log(run.event, failure);
            Failures.log("onError has failed", another);
        }
    }
}
