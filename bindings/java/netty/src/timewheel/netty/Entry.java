// SPDX-License-Identifier: MIT

package timewheel.netty;

/** What can be in the inbox, and have a timer in the engine. */
abstract class Entry {
    /** The next in the inbox, or among the dispatcher's arrivals. */
    Entry next;
    /** Its timer in the engine, or 0. Only the dispatcher uses this. */
    int id;

    /** Returns the next. A timeout that its user keeps must not keep others alive. */
    final Entry unlink() {
        Entry following = next;
        next = null;
        return following;
    }
}
