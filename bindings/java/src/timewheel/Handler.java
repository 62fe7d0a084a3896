// SPDX-License-Identifier: MIT

package timewheel;

/** Does the work of a job, for a {@link Worker}. */
@FunctionalInterface
public interface Handler {
    /**
     * Does the work, while the lease is renewed. When it returns the job is acknowledged, so it
     * must wait for any future that it starts. It may answer the event itself instead.
     *
     * <p>Its thread is interrupted when it should stop, and how it then ends is ignored.
     *
     * @throws Exception to fail the attempt, with that as the job's error
     */
    void handle(Event event) throws Exception;
}
