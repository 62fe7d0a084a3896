// SPDX-License-Identifier: MIT

package timewheel.netty;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.function.Consumer;

/**
 * Far-off timeouts that share one timer, which comes well before the first of them. Most
 * timeouts are cancelled by then, and so never cost a timer of their own.
 */
final class Parcel extends Entry {
    static final int LEAST_SIZE = 16;
    static final int GREATEST_SIZE = 256;

    private static final AtomicIntegerFieldUpdater<Parcel> LEFT =
            AtomicIntegerFieldUpdater.newUpdater(Parcel.class, "left");

    private final WheelTimeout[] timeouts;
    private volatile int left;

    Parcel(WheelTimeout[] timeouts) {
        this.timeouts = timeouts;
        left = timeouts.length;
    }

    /** For any thread. Returns true once: when so few are left that they should move out. */
    boolean remove(int place) {
        boolean isSparse = LEFT.decrementAndGet(this) == timeouts.length / 8;
        timeouts[place] = null;
        return isSparse;
    }

    void unpack(Consumer<WheelTimeout> taker) {
        for (WheelTimeout timeout : timeouts) {
            if (timeout != null && timeout.leaveParcel()) {
                taker.accept(timeout);
            }
        }
    }
}
