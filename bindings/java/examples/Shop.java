// SPDX-License-Identifier: MIT

import java.io.IOException;
import java.time.Duration;
import timewheel.Event;
import timewheel.Selection;
import timewheel.Settings;
import timewheel.State;
import timewheel.StoredJob;
import timewheel.Wheel;
import timewheel.Worker;

/** Cancels unpaid orders for a few seconds, in the process or on the named wheel given. */
final class Shop {
    static final Settings SETTINGS =
            new Settings().lease(Duration.ofSeconds(1)).attempts(3).backoff(Duration.ofMillis(100));

    private Shop() {
    }

    static void placeOrders(Wheel wheel, Duration payWithin) {
        wheel.set("order:1001", payWithin, "plain");
        wheel.set("order:1002", payWithin, "flaky");
        wheel.set("order:1003", payWithin, "poison");
        wheel.set("order:1004", payWithin, "slow");
    }

    static Worker worker(Wheel wheel) {
        return new Worker(wheel, Shop::cancelOrder).concurrency(4).timeLimit(Duration.ofMinutes(1))
                .onError((order, failure) -> System.err.println(order.key() + ": " + failure));
    }

    static void cancelOrder(Event order) throws IOException, InterruptedException {
        String kind = order.text();
        if (kind.equals("poison") || kind.equals("flaky") && order.attempt() < 3) {
            throw new IOException("the " + kind + " order failed");
        } else if (kind.equals("slow")) {
            Thread.sleep(1500); // longer than the lease
        }
        System.out.println(
                "cancelled " + order.key() + " (" + kind + ") at attempt " + order.attempt());
    }

    public static void main(String[] arguments) throws InterruptedException {
        try (Wheel wheel = arguments.length > 0 ? Wheel.open(arguments[0])
                        : Wheel.inProcess(SETTINGS);
                Worker worker = worker(wheel)) {
            placeOrders(wheel, Duration.ofMillis(100));
            worker.start();
            Selection open = Selection.prefix("order:").in(State.PENDING, State.DUE, State.LEASED);
            while (wheel.count(open) > 0) {
                Thread.sleep(100);
            }
            for (StoredJob order : wheel.list(Selection.prefix("order:").in(State.DEAD))) {
                System.out.println("dead " + order.key() + " (" + order.text() + ")");
            }
        }
    }
}
