// SPDX-License-Identifier: MIT

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import timewheel.State;
import timewheel.Wheel;
import timewheel.Worker;

class ShopTest {
    @Test
    void onlyThePoisonOrderIsLeft() {
        try (Wheel wheel = Wheel.manual(Shop.SETTINGS)) {
            Worker worker = Shop.worker(wheel);
            Shop.placeOrders(wheel, Duration.ofMinutes(30));
            wheel.advance(Duration.ofMinutes(29));
            worker.drain();
            assertEquals(0, wheel.status().delivered());

            for (int attempt = 1; attempt <= 3; attempt++) {
                wheel.advance(Duration.ofMinutes(1));
                worker.drain();
            }
            assertEquals(3, wheel.status().acked());
            assertEquals(State.DEAD, wheel.get("order:1003").orElseThrow().state());
            assertEquals(1, wheel.list().size());
        }
    }
}
