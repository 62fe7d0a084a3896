// SPDX-License-Identifier: MIT

package timewheel;

/** Makes a request fail where it would replace a job, or do nothing. */
public enum If {
    /** A set fails with EXISTS if the key is in use. */
    NEW(Native.NEW),
    /**
     * A missing job or a stale receipt is NOT_FOUND. A set or a cancel fails with BUSY if a reader
     * has had the job, so its success means that the old job never runs.
     */
    EXISTING(Native.EXISTING);

    private final int flag;

    If(int flag) {
        this.flag = flag;
    }

    static int flags(If... conditions) {
        int flags = 0;
        for (If condition : conditions) {
            flags |= condition.flag;
        }
        return flags;
    }
}
