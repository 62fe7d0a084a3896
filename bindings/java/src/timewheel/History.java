// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * A question about what became of a wheel's jobs. It is immutable. Entries come oldest first.
 *
 * <p>An interrupt of the thread, or closing the wheel, ends a call at once, even if the keeper
 * hangs. A wheel that is not kept on a disk gives NO_HISTORY.
 */
public final class History {
    private static final Duration BETWEEN_LOOKS = Duration.ofMillis(250);
    private static final Map<String, String> WORDS = Map.of("ECONNREFUSED",
            "the wheel's keeper or server is not running, and that has the history");

    private final Handle handle;
    private final byte[] key;
    private final long since;

    History(Handle handle, byte[] key, long since) {
        this.handle = handle;
        this.key = key;
        this.since = since;
    }

    /** Returns the question for only that job's entries, and the gaps. */
    public History of(String jobKey) {
        return new History(handle, Values.name("the key", jobKey), since);
    }

    /** Returns the question for no entry from before that time. */
    public History since(Instant time) {
        return new History(handle, key, time.isBefore(Instant.EPOCH) ? 0 : Values.nanos(time));
    }

    /** Returns the entries that there are now. */
    public List<HistoryEntry> list() throws InterruptedException {
        List<HistoryEntry> entries = new ArrayList<>();
        forEach(entries::add);
        return entries;
    }

    /** Passes on the entries that there are now, in bounded memory. */
    public void forEach(Consumer<? super HistoryEntry> action) throws InterruptedException {
        read(action, false);
    }

    /**
     * Passes on the entries that there are, and then each new one. It waits while the keeper or
     * the server is away, and ends only with an exception.
     */
    public void follow(Consumer<? super HistoryEntry> action) throws InterruptedException {
        read(action, true);
    }

    private void read(Consumer<? super HistoryEntry> action, boolean follows)
            throws InterruptedException {
        long[] cursor = {0};
        while (true) {
            Records page = new Records(handle);
            int count = handle.await("history", Errands.start(() -> handle.attempt("history",
                    wheel -> Native.readHistory(wheel, key, since, cursor, page))));
            if (count < 0 && !(follows && Native.isAway(count))) {
                throw WheelException.of("history", Values.text(key), count, WORDS);
            } else if (count > 0) {
                page.entries.forEach(action);
            } else if (follows) {
                handle.sleep("history", BETWEEN_LOOKS);
            } else {
                return;
            }
        }
    }
}
