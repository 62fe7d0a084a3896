// SPDX-License-Identifier: MIT

package timewheel.netty;

import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * What has a timer in the engine, by id. The lowest free id is used first, which lets the
 * table shrink, and keeps new references close together for the collector.
 */
final class Table {
    private static final int LEAST_SIZE = 1024;

    private final BitSet used = new BitSet();
    private Entry[] entries = new Entry[LEAST_SIZE];
    /** No id below this is free. */
    private int searchFrom = Inbox.TIMER_ID + 1;

    /** Gives it an id. */
    void add(Entry entry) {
        int id = used.nextClearBit(searchFrom);
        if (id == entries.length) {
            entries = Arrays.copyOf(entries, 2 * id);
        }
        used.set(id);
        searchFrom = id + 1;
        entries[id] = entry;
        entry.id = id;
    }

    Entry remove(int id) {
        Entry entry = entries[id];
        entries[id] = null;
        entry.id = 0;
        used.clear(id);
        searchFrom = Math.min(searchFrom, id);
        return entry;
    }

    void shrink() {
        if (entries.length > LEAST_SIZE && used.length() < entries.length / 4) {
            entries = Arrays.copyOf(entries, Math.max(LEAST_SIZE, 2 * used.length()));
        }
    }

    Stream<Entry> stream() {
        return Arrays.stream(entries).filter(Objects::nonNull);
    }
}
