// SPDX-License-Identifier: MIT

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the whole process uses. */
final class Meter {
    private Meter() {
    }

    /** Of all living threads, the collector's too. The JDK's own figure has steps of 10 ms. */
    static long cpuNanos() {
        long total = 0;
        for (File thread : new File("/proc/self/task").listFiles()) {
            total += cpuNanosOf(thread.toPath());
        }
        return total;
    }

    static long cpuNanosOf(Path thread) {
        // The kernel brings a running thread's figure up to date when that yields.
        Thread.yield();
        try {
            String line = Files.readString(thread.resolve("schedstat"));
            return Long.parseLong(line.substring(0, line.indexOf(' ')));
        } catch (IOException ended) {
            return 0;
        }
    }

    static Path ownThread() {
        try {
            return Path.of("/proc/thread-self").toRealPath();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    static long heapBytes() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    /** The heap is resident from the start, so this grows only outside it. */
    static long residentBytes() throws IOException {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(text -> text.startsWith("RssAnon:")).findFirst().orElseThrow();
        return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
    }
}
