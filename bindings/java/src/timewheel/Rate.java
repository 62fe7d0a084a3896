// SPDX-License-Identifier: MIT

package timewheel;

import java.time.Duration;

/**
 * A limit on deliveries, to all readers together.
 *
 * @param count the most in any stretch of that length
 * @param per the length
 */
public record Rate(int count, Duration per) {
    /** No limit. */
    public static final Rate UNLIMITED = new Rate(0, Duration.ZERO);

    /** Refuses a count of 0 with a length, which would be taken for no limit. */
    public Rate {
        if (count < 0 || per.isNegative() || (count == 0) != per.isZero()) {
            throw WheelException.invalid(
                    "a rate needs a count and a length; Wheel.pause() stops all deliveries");
        }
    }
}
