// SPDX-License-Identifier: MIT

package timewheel;

/** Ends a thread's wait for a descriptor. Any thread may ring it, even after it is closed. */
final class Bell implements AutoCloseable {
    private final int descriptor = Native.newBell();
    private boolean closed;

    Bell(String call) {
        if (descriptor < 0) {
            throw WheelException.of(call, null, descriptor);
        }
    }

    /** Only the thread that will close it may wait, or have another wait for it. */
    int await(int other) {
        return Native.await(other, descriptor);
    }

    synchronized void ring() {
        if (!closed) {
            Native.ring(descriptor);
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Native.freeBell(descriptor);
        }
    }
}
