// SPDX-License-Identifier: MIT
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileReader;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicLong;

/** Timeouts in the manner of Netty's HashedWheelTimer, over the text protocol. */
public final class Timeouts {
    private static final File DEVICE = new File("/dev/timewheel");

    private final Map<Long, Runnable> tasks = new ConcurrentHashMap<>();
    private final AtomicLong lastId = new AtomicLong();
    // Not a FileChannel, on which a read that waits would hold up every write.
    private final RandomAccessFile wheel;

    /** Makes a private wheel, which lasts as long as the process. */
    public Timeouts(Duration tick, int slots, Executor executor) throws IOException {
        // "rw" would create a missing file.
        if (!DEVICE.exists() || DEVICE.isFile()) {
            throw new IOException(DEVICE + " is missing; run 'timewheel doctor'");
        }
        wheel = new RandomAccessFile(DEVICE, "rw");
        send("config tick=" + tick.toNanos() + "ns slots=" + slots);
        Thread reader = new Thread(() -> dispatch(executor), "timewheel");
        reader.setDaemon(true);
        reader.start();
    }

    /** Returns an id for cancel(). */
    public long newTimeout(Runnable task, Duration delay) throws IOException {
        long id = lastId.incrementAndGet();
        String request = "set " + id + " " + Math.max(delay.toNanos(), 0) + "ns";
        tasks.put(id, task);
        try {
            send(request);
        } catch (IOException refusal) {
            tasks.remove(id);
            throw refusal;
        }
        return id;
    }

    /** Returns true if the task has not run, and now never will. */
    public boolean cancel(long id) throws IOException {
        send("cancel " + id);
        return tasks.remove(id) != null;
    }

    // A line in one write never mixes with another thread's.
    private void send(String request) throws IOException {
        wheel.write((request + "\n").getBytes(US_ASCII));
    }

    // An event is a line such as "42 data=0 count=1".
    private void dispatch(Executor executor) {
        try (BufferedReader events = new BufferedReader(new FileReader(wheel.getFD()))) {
            events.lines().forEach(event -> {
                Runnable task = tasks.remove(Long.valueOf(event.split(" ")[0]));
                if (task != null) {
                    executor.execute(task);
                }
            });
        } catch (IOException failure) {
            throw new IllegalStateException(failure);
        }
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Timeouts timer = new Timeouts(Duration.ofMillis(10), 512, ForkJoinPool.commonPool());
        CountDownLatch done = new CountDownLatch(1);

        long paid = timer.newTimeout(() -> System.out.println("order 1 expired"),
                Duration.ofMinutes(30));
        long unpaid = timer.newTimeout(() -> {
            System.out.println("order 2 expired");
            done.countDown();
        }, Duration.ofMillis(200));
        done.await();
        System.out.println("order 1 paid in time: " + timer.cancel(paid));
        System.out.println("order 2 paid in time: " + timer.cancel(unpaid));
    }
}
