// SPDX-License-Identifier: MIT

package timewheel.netty;

import io.netty.util.Timeout;
import io.netty.util.Timer;
import io.netty.util.TimerTask;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** A task and its deadline. Whoever changes its state to cancelled or expired decides its fate. */
final class WheelTimeout extends Entry implements Timeout {
    /** In the inbox or in the dispatcher's hands, which drops it if it is cancelled. */
    private static final int ON_ITS_WAY = 0;
    private static final int IN_PARCEL = 1;
    private static final int PLACED = 2;
    private static final int CANCELLED = 3;
    private static final int EXPIRED = 4;
    private static final AtomicIntegerFieldUpdater<WheelTimeout> STATE =
            AtomicIntegerFieldUpdater.newUpdater(WheelTimeout.class, "state");

    final long deadline;

    private final WheelTimer timer;
    private final TimerTask task;
    private volatile int state;
    private Parcel parcel;
    private int placeInParcel;

    WheelTimeout(WheelTimer timer, TimerTask task, long deadline) {
        this.timer = timer;
        this.task = task;
        this.deadline = deadline;
    }

    @Override
    public Timer timer() {
        return timer;
    }

    @Override
    public TimerTask task() {
        return task;
    }

    @Override
    public boolean isExpired() {
        return state == EXPIRED;
    }

    @Override
    public boolean isCancelled() {
        return state == CANCELLED;
    }

    @Override
    public boolean cancel() {
        for (int seen = state; seen <= PLACED; seen = state) {
            if (STATE.compareAndSet(this, seen, CANCELLED)) {
                timer.countCancel();
                timer.withdraw(seen == PLACED ? this : seen == IN_PARCEL ? dropOut() : null);
                return true;
            }
        }
        return false;
    }

    /** Returns false if it was cancelled, as do the next two. */
    boolean place() {
        return STATE.compareAndSet(this, ON_ITS_WAY, PLACED);
    }

    boolean expire() {
        return STATE.compareAndSet(this, PLACED, EXPIRED);
    }

    boolean leaveParcel() {
        if (!STATE.compareAndSet(this, IN_PARCEL, ON_ITS_WAY)) {
            return false;
        }
        parcel = null;
        return true;
    }

    void enterParcel(Parcel into, int place) {
        parcel = into;
        placeInParcel = place;
        if (!STATE.compareAndSet(this, ON_ITS_WAY, IN_PARCEL)) {
            timer.withdraw(dropOut());
        }
    }

    /** Returns the parcel if that is now nearly empty, and otherwise null. */
    private Parcel dropOut() {
        Parcel from = parcel;
        parcel = null;
        return from.remove(placeInParcel) ? from : null;
    }

    @Override
    public String toString() {
        String fate = isCancelled() ? "cancelled"
                : isExpired() ? "expired" : "due in " + (deadline - Engine.now()) + " ns";
        return "WheelTimeout(" + fate + ", " + task + ")";
    }
}
