// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;

/**
 * A wheel at one moment. The last six are totals, which only grow.
 *
 * @param instance another value means another wheel, without the jobs set before
 * @param tick what deadlines are rounded up to
 * @param paused whether events are held back
 * @param throttled whether an event waits for the rate, or for the limit on running jobs
 * @param relayed whether the jobs are in PostgreSQL; the figures are then the whole queue's
 * @param pending jobs in that {@link State}
 * @param due jobs in that state
 * @param leased jobs in that state
 * @param dead jobs in that state
 * @param failing jobs that repeat, and whose last attempt failed
 * @param storedBytes of keys, payloads, rules and errors
 * @param oldestDue how long the next event has waited for a reader
 * @param oldestRunning how long ago the oldest running lease began
 * @param set jobs that were set
 * @param cancelled jobs that were cancelled or cleared
 * @param delivered events that were read
 * @param acked events that were acknowledged
 * @param retried events that were retried
 * @param abandoned occurrences of repeating jobs that were given up
 */
public record Status(long instance, Duration tick, boolean paused, boolean throttled,
        boolean relayed, long pending, long due, long leased, long dead, long failing,
        long storedBytes, Duration oldestDue, Duration oldestRunning, long set, long cancelled,
        long delivered, long acked, long retried, long abandoned) {

    static Status of(Handle handle) {
        long[] figures = new long[19];
        handle.call("status", wheel -> Native.describe(wheel, figures));
        return new Status(figures[0], Duration.ofNanos(figures[1]), figures[2] != 0,
                figures[3] != 0, figures[4] != 0, figures[5], figures[6], figures[7], figures[8],
                figures[9], figures[10], Duration.ofNanos(figures[11]),
                Duration.ofMillis(figures[12]), figures[13], figures[14], figures[15], figures[16],
                figures[17], figures[18]);
    }
}
