// SPDX-License-Identifier: MIT

package timewheel.netty;

/** Places in an array, one for each of a few threads, so that they seldom share a cache line. */
final class Lanes {
    /** In elements. It makes 128 bytes or more. */
    static final int WIDTH = 32;
    static final int LENGTH = 8 * WIDTH;

    private Lanes() {
    }

    static int ofThisThread() {
        return (int) (Thread.currentThread().getId() * WIDTH & LENGTH - 1);
    }
}
