// SPDX-License-Identifier: MIT

package timewheel.netty;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The timeouts that wait in the engine, alone or in parcels. Only the dispatcher uses this. */
final class Schedule {
    /** A timeout that is due sooner is not worth a place in a parcel. */
    private static final long NEAR_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Engine engine;
    private final long tickNanos;
    private final Table table = new Table();
    /** Free ids that the engine still has. A new timer replaces one, which spares a cancel. */
    private final BitSet abandoned = new BitSet();
    /** For the next parcels. Those in one list are about as far off, within a factor of two. */
    private final List<List<WheelTimeout>> toPack =
            Stream.<List<WheelTimeout>>generate(ArrayList::new).limit(Long.SIZE).toList();

    Schedule(Engine engine, long tickNanos) {
        this.engine = engine;
        this.tickNanos = tickNanos;
    }

    void add(WheelTimeout timeout, long now) {
        long delay = timeout.deadline - now;
        if (delay < NEAR_NANOS) {
            addAlone(timeout);
            return;
        }
        List<WheelTimeout> alike = toPack.get(Long.numberOfLeadingZeros(delay));
        alike.add(timeout);
        if (alike.size() == Parcel.GREATEST_SIZE) {
            pack(alike, now);
        }
    }

    void addAlone(WheelTimeout timeout) {
        if (timeout.place()) {
            // The engine would let a deadline that has passed overtake the others of its tick.
            setTimer(timeout, (timeout.deadline / tickNanos + 1) * tickNanos);
        }
    }

    /** Returns false if its timer has expired already. */
    boolean remove(Entry entry) {
        if (entry.id == 0) {
            return false;
        }
        abandoned.set(entry.id);
        table.remove(entry.id);
        return true;
    }

    Entry removeExpired(int id) {
        return table.remove(id);
    }

    /** Ends a series of {@link #add} and {@link #remove}. */
    void finish(long now) {
        toPack.forEach(alike -> pack(alike, now));
        abandoned.stream().forEach(engine::cancel);
        abandoned.clear();
    }

    void shrink() {
        table.shrink();
    }

    /** For the end, since it opens the parcels. */
    void takeAll(Consumer<WheelTimeout> taker) {
        toPack.forEach(alike -> alike.forEach(taker));
        table.stream().forEach(entry -> {
            if (entry instanceof Parcel parcel) {
                parcel.unpack(taker);
            } else {
                taker.accept((WheelTimeout) entry);
            }
        });
    }

    private void pack(List<WheelTimeout> alike, long now) {
        if (alike.size() < Parcel.LEAST_SIZE) {
            alike.forEach(this::addAlone);
        } else {
            WheelTimeout[] timeouts = alike.toArray(new WheelTimeout[0]);
            Parcel parcel = new Parcel(timeouts);
            long first = Long.MAX_VALUE;
            for (int place = 0; place < timeouts.length; place++) {
                WheelTimeout timeout = timeouts[place];
                first = Math.min(first, timeout.deadline);
                timeout.enterParcel(parcel, place);
            }
            // At random, so that the parcels of a burst are not all opened at one moment.
            long eighth = (first - now) / 8;
            setTimer(parcel, first - ThreadLocalRandom.current().nextLong(eighth, 4 * eighth));
        }
        alike.clear();
    }

    private void setTimer(Entry entry, long time) {
        table.add(entry);
        abandoned.clear(entry.id);
        engine.set(entry.id, time);
    }
}
