// SPDX-License-Identifier: MIT

package timewheel;

/** Where a job is in its life. */
public enum State {
    /** It waits for its deadline, or for a retry. */
    PENDING,
    /** It waits for a reader. */
    DUE,
    /** It waits for that reader's answer. */
    LEASED,
    /** It waits to be revived, cancelled or replaced. */
    DEAD;

    static State of(int number) {
        return values()[number - 1];
    }

    int bit() {
        return 1 << (ordinal() + 1);
    }
}
