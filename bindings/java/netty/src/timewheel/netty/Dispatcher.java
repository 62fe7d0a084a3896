// SPDX-License-Identifier: MIT

package timewheel.netty;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;

/** The timer's thread. It carries the inbox to the engine, and passes on what falls due. */
final class Dispatcher {
    private static final Comparator<WheelTimeout> BY_DEADLINE =
            Comparator.comparingLong(timeout -> timeout.deadline);

    final Inbox inbox;

    private final Engine engine;
    private final Schedule schedule;
    private final int[] taken = new int[Engine.BATCH];
    private List<WheelTimeout> due = new ArrayList<>();
    /** What was taken from the inbox, and is not yet in the schedule; the oldest first. */
    private Entry arrivals;
    private boolean isCalled;
    private volatile boolean isStopped;

    Dispatcher(long tickNanos) {
        engine = new Engine(tickNanos);
        inbox = new Inbox(engine);
        schedule = new Schedule(engine, tickNanos);
    }

    void runUntilStopped(Consumer<WheelTimeout> expire) {
        while (!isStopped) {
            takeDue(!isCalled);
            if (isCalled) {
                readInbox();
                takeDue(false);
            }
            schedule.shrink();
            due.sort(BY_DEADLINE);
            // An interrupt that an earlier task left behind is not meant for these.
            Thread.interrupted();
            for (WheelTimeout timeout : due) {
                if (isStopped) {
                    return;
                }
                expire.accept(timeout);
            }
            due = new ArrayList<>();
        }
    }

    /** For any thread. */
    void stop() {
        isStopped = true;
        inbox.callNow();
    }

    /** Frees the engine. Returns every timeout that may still be pending. */
    List<WheelTimeout> close() {
        engine.close();
        List<WheelTimeout> left = new ArrayList<>(due);
        schedule.takeAll(left::add);
        for (Entry first : new Entry[] {arrivals, inbox.close()}) {
            for (Entry entry = first; entry != null; entry = entry.unlink()) {
                if (entry instanceof WheelTimeout timeout) {
                    left.add(timeout);
                }
            }
        }
        return left;
    }

    private void takeDue(boolean wait) {
        for (int count = engine.take(taken, wait); count > 0; count = engine.take(taken, false)) {
            for (int i = 0; i < count; i++) {
                Entry entry = taken[i] == Inbox.TIMER_ID ? null : schedule.removeExpired(taken[i]);
                if (entry instanceof WheelTimeout timeout) {
                    due.add(timeout);
                } else if (entry instanceof Parcel parcel) {
                    parcel.unpack(schedule::addAlone);
                } else {
                    isCalled = true;
                }
            }
        }
    }

    private void readInbox() {
        long now = Engine.now();
        isCalled = false;
        for (Entry entry = inbox.empty(), older; entry != null; entry = older) {
            older = entry.unlink();
            if (entry instanceof WheelTimeout timeout && !timeout.isCancelled()) {
                arrive(timeout);
            } else if (schedule.remove(entry) && entry instanceof Parcel parcel) {
                parcel.unpack(this::arrive);
            }
        }
        while (arrivals instanceof WheelTimeout timeout) {
            arrivals = timeout.unlink();
            schedule.add(timeout, now);
        }
        schedule.finish(now);
    }

    private void arrive(WheelTimeout timeout) {
        timeout.next = arrivals;
        arrivals = timeout;
    }
}
