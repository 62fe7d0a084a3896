// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongToIntFunction;

/**
 * The one way to a struct timewheel. It counts the calls that are in the library, and after a
 * close the last of them frees the wheel. So a close neither waits for a call nor harms it.
 */
final class Handle {
    final boolean isRealtime;
    private final long wheel;
    private final Set<Runnable> atClose = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;
    // Being open counts as one.
    private int users = 1;

    Handle(long wheel) {
        this.wheel = wheel;
        isRealtime = Native.hasRealtimeClock(wheel);
    }

    /** Returns the library's wheel, which lasts until {@link #leave}. */
    synchronized long enter(String call) {
        requireOpen(call);
        users++;
        return wheel;
    }

    void leave() {
        synchronized (this) {
            if (--users > 0) {
                return;
            }
        }
        Native.close(wheel);
    }

    void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
        }
        atClose.forEach(Runnable::run);
        leave();
    }

    boolean isClosed() {
        return closed;
    }

    void requireOpen(String call) {
        if (closed) {
            throw WheelException.closed(call);
        }
    }

    /** The action runs at least once if the wheel is closed, or has been. */
    void atClose(Runnable action) {
        atClose.add(action);
        if (closed) {
            action.run();
        }
    }

    void forget(Runnable action) {
        atClose.remove(action);
    }

    /** Returns the library's result, which may be an error. It calls again after a signal. */
    int attempt(String call, LongToIntFunction function) {
        long entered = enter(call);
        try {
            int result;
            do {
                result = function.applyAsInt(entered);
            } while (result == Native.EINTR);
            return result;
        } finally {
            leave();
        }
    }

    void call(String call, LongToIntFunction function) {
        call(call, Map.of(), function);
    }

    void call(String call, Map<String, String> rewording, LongToIntFunction function) {
        int result = attempt(call, function);
        if (result < 0) {
            throw WheelException.of(call, null, result, rewording);
        }
    }

    /** Waits for an errand, which an interrupt or a close leaves behind. */
    int await(String call, CompletableFuture<Integer> errand) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        Runnable abandon = () -> errand.completeExceptionally(WheelException.closed(call));
        atClose(abandon);
        try {
            return errand.get();
        } catch (ExecutionException failure) {
            throw Errands.unchecked(failure.getCause());
        } finally {
            forget(abandon);
        }
    }

    void sleep(String call, Duration time) throws InterruptedException {
        CountDownLatch ended = new CountDownLatch(1);
        Runnable end = ended::countDown;
        atClose(end);
        try {
            ended.await(time.toNanos(), TimeUnit.NANOSECONDS);
        } finally {
            forget(end);
        }
        requireOpen(call);
    }
}
