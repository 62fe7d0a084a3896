// SPDX-License-Identifier: MIT

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Usage: Trials CONTENDER TIMERS. Prints rows for report.py: name, measure, timers and value. */
final class Trials {
    private static final Contender.Task NOTHING = () -> { };
    private static final int LIVES = 1_000_000;
    /** Timers that the cancels of one pass may search, all told. */
    private static final int MOST_SEARCHED = 20_000_000;

    private final ExecutorService users = Executors.newFixedThreadPool(2);
    private final Map<String, List<Double>> results = new LinkedHashMap<>();
    private final String name;
    private final int timers;
    private final long[] delays;
    private final int[] shuffled;
    private final Object[] handles;
    private Contender contender;

    private Trials(String name, int timers) {
        Random random = new Random(1);
        List<Integer> order = new ArrayList<>(IntStream.range(0, timers).boxed().toList());
        Collections.shuffle(order, random);
        this.name = name;
        this.timers = timers;
        delays = random.longs(timers, MINUTES.toNanos(10), MINUTES.toNanos(30)).toArray();
        shuffled = order.stream().mapToInt(Integer::intValue).toArray();
        handles = new Object[timers];
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Trials trials = new Trials(arguments[0], Integer.parseInt(arguments[1]));
        trials.measureAtRest();
        trials.measureRequests();
        trials.measureExpiry();
        trials.results.forEach((measure, values) -> System.out.printf("%s\t%s\t%d\t%s%n",
                trials.name, measure, trials.timers,
                values.stream().mapToDouble(Double::doubleValue).average().orElseThrow()));
        trials.users.shutdown();
    }

    private void note(String measure, double value) {
        results.computeIfAbsent(measure, first -> new ArrayList<>()).add(value);
    }

    /** Returns when the contender's thread has caught up with all that was asked of it. */
    private void settle() {
        CompletableFuture<Void> ran = new CompletableFuture<>();
        contender.set(() -> ran.complete(null), 0);
        ran.join();
    }

    /** Shares the steps out among threads, and returns the CPU time for one. */
    private double cost(int threads, int steps, IntConsumer step) {
        long before = Meter.cpuNanos();
        CompletableFuture.allOf(IntStream.range(0, threads).mapToObj(thread ->
                CompletableFuture.runAsync(() -> {
                    for (int i = thread * (steps / threads), end = i + steps / threads; i < end;
                            i++) {
                        step.accept(i);
                    }
                }, users)).toArray(CompletableFuture[]::new)).join();
        settle();
        return (double) (Meter.cpuNanos() - before) / steps;
    }

    private void set(int place) {
        handles[place] = contender.set(NOTHING, delays[place]);
    }

    private void measureAtRest() throws IOException, InterruptedException {
        if (timers < LIVES) {
            return;
        }
        contender = Contender.named(name);
        settle();
        long heap = Meter.heapBytes();
        long resident = Meter.residentBytes();
        cost(1, timers, this::set);
        note("heap", (double) (Meter.heapBytes() - heap) / timers);
        note("off the heap", (double) (Meter.residentBytes() - resident) / timers);

        CompletableFuture<Path> thread = new CompletableFuture<>();
        contender.set(() -> thread.complete(Meter.ownThread()), 0);
        Meter.cpuNanosOf(thread.join());
        Thread.sleep(500);
        // This thread does nothing but measure.
        long all = Meter.cpuNanos() - Meter.cpuNanosOf(Meter.ownThread());
        long own = Meter.cpuNanosOf(thread.join());
        long start = System.nanoTime();
        Thread.sleep(3000);
        double percent = (System.nanoTime() - start) / 100.0;
        note("waiting, its thread", (Meter.cpuNanosOf(thread.join()) - own) / percent);
        note("waiting", (Meter.cpuNanos() - Meter.cpuNanosOf(Meter.ownThread()) - all) / percent);
        contender.stop();
    }

    private void measureRequests() throws InterruptedException {
        int rounds = timers < LIVES ? 10 : 3;
        Map<String, List<Double>> before = new LinkedHashMap<>(results);
        // The rounds below zero warm the compiler up.
        for (int round = timers < LIVES ? -5 : -1; round < rounds; round++) {
            if (round == 0) {
                results.keySet().retainAll(before.keySet());
            }
            measureRequests(1);
            measureRequests(2);
        }
    }

    private void measureRequests(int threads) throws InterruptedException {
        // The last contender's thread takes its CPU time out of the sum when it has quite ended.
        Thread.sleep(100);
        contender = Contender.named(name);
        int cancels = contender.searches() ? MOST_SEARCHED / timers : timers;
        int lives = contender.searches() ? cancels : LIVES;
        settle();
        note("set " + threads, cost(threads, timers, this::set));
        note("short life " + threads,
                cost(threads, lives, i -> contender.cancel(contender.set(NOTHING, delays[0]))));
        note("long life " + threads, cost(threads, lives, i -> {
            // The oldest in that thread's own share.
            int place = i / (lives / threads) * (timers / threads) + i % (timers / threads);
            contender.cancel(handles[place]);
            set(place);
        }));
        note("cancel " + threads, cost(threads, cancels, i -> {
            contender.cancel(handles[shuffled[i]]);
            handles[shuffled[i]] = null;
        }));
        contender.stop();
        Arrays.fill(handles, null);
    }

    private void measureExpiry() throws InterruptedException {
        contender = Contender.named(name);
        expire(MILLISECONDS.toNanos(1200), MILLISECONDS.toNanos(500), LIVES / 5);
        expire(SECONDS.toNanos(1), SECONDS.toNanos(2), 20_000);
        results.keySet().removeAll(List.of("expire", "median", "p99"));
        expire(SECONDS.toNanos(timers < LIVES ? 1 : 3), SECONDS.toNanos(2), timers);
        contender.stop();
    }

    /** Sets timers that fall due at random over {@code span}, from {@code lead} on. */
    private void expire(long lead, long span, int count) throws InterruptedException {
        long[] lateness = new long[count];
        CountDownLatch left = new CountDownLatch(count);
        Random random = new Random(2);
        long first = System.nanoTime() + lead;
        for (int i = 0; i < count; i++) {
            long deadline = first + random.nextLong(span);
            contender.set(() -> {
                lateness[count - (int) left.getCount()] = System.nanoTime() - deadline;
                left.countDown();
            }, deadline - System.nanoTime());
        }
        settle();
        // What the collector does for the sets is counted with those.
        System.gc();
        long before = Meter.cpuNanos();
        left.await();
        note("expire", (double) (Meter.cpuNanos() - before) / count);
        Arrays.sort(lateness);
        note("median", lateness[count / 2] / 1e6);
        note("p99", lateness[count / 100 * 99] / 1e6);
    }
}
