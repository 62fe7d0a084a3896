// SPDX-License-Identifier: MIT

package timewheel;

/** Picks jobs by their keys and states. It is immutable. */
public final class Selection {
    final byte[] prefix;
    final int states;

    private Selection(byte[] prefix, int states) {
        this.prefix = prefix;
        this.states = states;
    }

    /** Picks every job. */
    public static Selection all() {
        return prefix("");
    }

    /** Picks the jobs whose keys begin so. */
    public static Selection prefix(String prefix) {
        return new Selection(Values.name("the prefix", prefix), 0);
    }

    /** Returns a selection with the same prefix, of the jobs in any of these states. */
    public Selection in(State state, State... others) {
        int bits = state.bit();
        for (State other : others) {
            bits |= other.bit();
        }
        return new Selection(prefix, bits);
    }
}
