// SPDX-License-Identifier: MIT

package timewheel;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Takes a wheel's events. A waiter may have a thread, so those who wait take turns. */
final class Readers {
    private static final String CALL = "read";

    private final Handle handle;
    private final Semaphore turn = new Semaphore(1, true);

    Readers(Handle handle) {
        this.handle = handle;
    }

    List<Event> poll(int most) {
        if (most < 1) {
            throw WheelException.invalid("ask for at least one event");
        }
        Records taken = new Records(handle);
        handle.call(CALL, wheel -> Native.take(wheel, most, taken));
        return taken.events();
    }

    /** When it throws, it has taken nothing. */
    List<Event> read(int most, long timeout) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        // It may wrap around, and differences are right all the same.
        long end = System.nanoTime() + timeout;
        List<Event> events = poll(most);
        if (!events.isEmpty() || timeout == 0 || !turn.tryAcquire(timeout, TimeUnit.NANOSECONDS)) {
            return events;
        }
        long[] waiter = {0};
        try (Bell bell = new Bell(CALL)) {
            handle.call(CALL, wheel -> Native.newWaiter(wheel, waiter));
            do {
                sleep(waiter[0], bell, end - System.nanoTime());
                events = poll(most);
            } while (events.isEmpty() && end - System.nanoTime() > 0);
            return events;
        } finally {
            Native.freeWaiter(waiter[0]);
            turn.release();
        }
    }

    private void sleep(long waiter, Bell bell, long nanos) throws InterruptedException {
        int descriptor = Native.arm(waiter);
        CompletableFuture<Integer> errand = Errands.start(() -> bell.await(descriptor));
        Runnable ring = bell::ring;
        handle.atClose(ring);
        try {
            int result = errand.get(nanos, TimeUnit.NANOSECONDS);
            if (Thread.interrupted()) {
                throw new InterruptedException();
            } else if (result < 0) {
                throw WheelException.of(CALL, null, result);
            }
        } catch (TimeoutException timeIsUp) {
            return;
        } catch (ExecutionException failure) {
            throw Errands.unchecked(failure.getCause());
        } finally {
            handle.forget(ring);
            // The errand must be done with both descriptors before they are closed.
            if (!errand.isDone()) {
                bell.ring();
                errand.join();
            }
        }
    }
}
