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
    private boolean inboxIsDue;
    private volatile boolean isStopped;

    Dispatcher(long tickNanos) {
        engine = new Engine(tickNanos);
        inbox = new Inbox(engine);
        schedule = new Schedule(engine, tickNanos);
    }

    void runUntilStopped(Consumer<WheelTimeout> expire) {
        while (!isStopped) {
            takeDue(!inboxIsDue);
            // What is set after the inbox is read may be due before what is taken after it.
            long completeUntil = Long.MAX_VALUE;
            if (inboxIsDue) {
                long now = Engine.now();
                readInbox(now);
                takeDue(false);
                completeUntil = inboxIsDue ? now : completeUntil;
            }
            schedule.shrink();
            due.sort(BY_DEADLINE);
            int done = 0;
            for (; done < due.size() && due.get(done).deadline <= completeUntil && !isStopped;
                    done++) {
                // An interrupt that an earlier task left behind is not meant for this one.
                Thread.interrupted();
                expire.accept(due.get(done));
            }
            due = new ArrayList<>(due.subList(done, due.size()));
        }
    }

    /** For any thread. */
    void stop() {
        isStopped = true;
        inbox.wakeNow();
    }

    /** Frees the engine. Returns every timeout that may still be pending. */
    List<WheelTimeout> close() {
        engine.close();
        List<WheelTimeout> left = new ArrayList<>(due);
        schedule.takeAll(left::add);
        inbox.close(entry -> {
            if (entry instanceof WheelTimeout timeout) {
                left.add(timeout);
            }
        });
        for (Entry entry = arrivals; entry != null; entry = entry.unlink()) {
            left.add((WheelTimeout) entry);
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
                    inboxIsDue = true;
                }
            }
        }
    }

    private void readInbox(long now) {
        inboxIsDue = false;
        inbox.takeAll(this::sortOut);
        while (arrivals instanceof WheelTimeout timeout) {
            arrivals = timeout.unlink();
            schedule.add(timeout, now);
        }
        schedule.finish(now);
    }

    private void sortOut(Entry entry) {
        if (entry instanceof WheelTimeout timeout && !timeout.isCancelled()) {
            arrive(timeout);
        } else if (schedule.remove(entry) && entry instanceof Parcel parcel) {
            parcel.unpack(this::arrive);
        }
    }

    private void arrive(WheelTimeout timeout) {
        timeout.next = arrivals;
        arrivals = timeout;
    }
}
