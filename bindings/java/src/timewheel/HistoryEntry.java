// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/**
 * The end of one attempt or job.
 *
 * @param time when that was
 * @param key the job's; empty for a gap
 * @param outcome what became of it
 * @param attempt which one it was; 0 if none was made
 * @param late from the deadline to the delivery, if that is known
 * @param ran from the delivery on, if that is known
 * @param error why it failed, if anybody said
 */
public record HistoryEntry(Instant time, String key, Outcome outcome, int attempt,
        Optional<Duration> late, Optional<Duration> ran, Optional<String> error) {

    /** What became of an attempt or a job. */
    public enum Outcome {
        /** It was acknowledged, or delivered with no lease. */
        DONE,
        /** The attempt failed. */
        FAILED,
        /** The last attempt failed, or the job was buried. */
        DEAD,
        /** The job was cancelled. */
        CANCELLED,
        /** Entries may be missing here. */
        GAP;

        static Outcome of(int number) {
            return values()[Math.min(number - 1, GAP.ordinal())];
        }
    }
}
