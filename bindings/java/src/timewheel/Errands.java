// SPDX-License-Identifier: MIT

package timewheel;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Threads for the calls that sleep in the library, where no interrupt reaches. The caller waits
 * in Java instead, which also lets a virtual thread give up its carrier.
 */
final class Errands {
    private static final int IDLE_SECONDS = 10;
    static final Executor THREADS = new ThreadPoolExecutor(0, Integer.MAX_VALUE, IDLE_SECONDS,
            TimeUnit.SECONDS, new SynchronousQueue<>(), work -> daemon(work, "timewheel-errand"));

    private Errands() {
    }

    static CompletableFuture<Integer> start(Supplier<Integer> call) {
        return CompletableFuture.supplyAsync(call, THREADS);
    }

    static Thread daemon(Runnable work, String name) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        return thread;
    }

    static RuntimeException unchecked(Throwable failure) {
        if (failure instanceof Error error) {
            throw error;
        }
        return (RuntimeException) failure;
    }
}
