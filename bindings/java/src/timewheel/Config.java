// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;

/**
 * The settings that can change while a wheel holds jobs, as it has them. See {@link Settings}.
 *
 * @param lease zero for none
 * @param attempts 0 for no limit
 * @param backoff zero if a retry waits until the lease would have ended
 * @param backoffMax the longest wait for a retry
 * @param max the most jobs
 * @param maxBytes the most bytes
 * @param maxRunning 0 for no limit
 * @param rate {@link Rate#UNLIMITED} for no limit
 * @param history how long entries are kept
 * @param historyRows how many are kept
 */
public record Config(Duration lease, long attempts, Duration backoff, Duration backoffMax,
        long max, long maxBytes, long maxRunning, Rate rate, Duration history, long historyRows) {

    // The values are in the order of Settings.Field.
    static Config of(long[] values) {
        Rate rate = values[7] == 0 ? Rate.UNLIMITED : new Rate(
                (int) Math.min(values[7], Integer.MAX_VALUE), Duration.ofNanos(values[10]));
        return new Config(Duration.ofNanos(values[0]), values[1], Duration.ofNanos(values[2]),
                Duration.ofNanos(values[3]), values[4], values[5], values[6], rate,
                Duration.ofNanos(values[8]), values[9]);
    }
}
