// SPDX-License-Identifier: MIT

package timewheel;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** A sync holds a thread and cannot be called off. So one runs at a time, for all who asked. */
final class Syncs {
    private static final Map<String, String> WORDS = Map.of(
            "EINVAL", "the wheel is not kept on a disk",
            "EIO", "the wheel's keeper is gone, failing or still restoring");

    private final Handle handle;
    private final Set<CompletableFuture<Integer>> waiting = new HashSet<>();
    private boolean running;

    Syncs(Handle handle) {
        this.handle = handle;
    }

    void sync() throws InterruptedException {
        CompletableFuture<Integer> answer = new CompletableFuture<>();
        try {
            enrol(answer);
            int result = handle.await("sync", answer);
            if (result < 0) {
                throw WheelException.of("sync", null, result, WORDS);
            }
        } finally {
            leave(answer);
        }
    }

    private synchronized void enrol(CompletableFuture<Integer> answer) {
        waiting.add(answer);
        if (!running) {
            Errands.THREADS.execute(this::runRounds);
            running = true;
        }
    }

    private synchronized void leave(CompletableFuture<Integer> answer) {
        waiting.remove(answer);
    }

    // A round serves only those who asked before it began.
    private synchronized List<CompletableFuture<Integer>> nextRound() {
        List<CompletableFuture<Integer>> round = List.copyOf(waiting);
        waiting.clear();
        running = !round.isEmpty();
        return round;
    }

    private void runRounds() {
        for (var round = nextRound(); !round.isEmpty(); round = nextRound()) {
            try {
                int result = handle.attempt("sync", Native::sync);
                round.forEach(answer -> answer.complete(result));
            } catch (RuntimeException | Error failure) {
                round.forEach(answer -> answer.completeExceptionally(failure));
            }
        }
    }
}
