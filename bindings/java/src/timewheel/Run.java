// SPDX-License-Identifier: MIT

package timewheel;

import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** One call of a handler, which another thread may ask to stop. */
final class Run {
    final Event event;
    private final AtomicBoolean reported = new AtomicBoolean();
    private Thread thread;
    private boolean askedToStop;

    Run(Event event) {
        this.event = event;
    }

    /** The conclusion gets what the handler threw, or null, and counts as part of the handler. */
    void perform(Routes routes, Consumer<Throwable> conclusion) {
        Throwable failure = null;
        begin();
        try {
            routes.handle(event);
        } catch (Throwable thrown) {
            failure = thrown;
        }
        try {
            Thread.interrupted();
            conclusion.accept(failure);
        } finally {
            end();
        }
    }

    private synchronized void begin() {
        thread = Thread.currentThread();
        if (askedToStop) {
            thread.interrupt();
        }
    }

    // The thread goes on to other jobs, which no interrupt for this one may reach.
    private synchronized void end() {
        thread = null;
        Thread.interrupted();
    }

    synchronized void interrupt() {
        askedToStop = true;
        if (thread != null) {
            thread.interrupt();
        }
    }

    /** Returns true only the first time: its end needs one word at most. */
    boolean claimReport() {
        return !reported.getAndSet(true);
    }

    synchronized boolean isOnThisThread() {
        return thread == Thread.currentThread();
    }

    /** Returns the handler's calls if it is in System.exit, from which it never returns. */
    synchronized Optional<StackTraceElement[]> stackIfExiting() {
        StackTraceElement[] calls = thread == null ? new StackTraceElement[0]
                : thread.getStackTrace();
        for (int at = 0; at < calls.length; at++) {
            if (calls[at].getClassName().equals(Runtime.class.getName())
                    && calls[at].getMethodName().equals("exit")) {
                return Optional.of(Arrays.copyOfRange(calls, at, calls.length));
            }
        }
        return Optional.empty();
    }
}
