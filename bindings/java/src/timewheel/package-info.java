// SPDX-License-Identifier: MIT

/**
 * Timers and delayed jobs on a timing wheel, which is in the kernel, in a server or in this
 * process. Start with {@link timewheel.Wheel} and {@link timewheel.Worker}.
 *
 * <pre>{@code
 * try (Wheel wheel = Wheel.open("orders")) {
 *     wheel.set("order:1001", Duration.ofMinutes(30), payload);
 *     new Worker(wheel, event -> cancelOrder(event.key())).concurrency(8).run();
 * }
 * }</pre>
 *
 * <p>Every refusal is a {@link timewheel.WheelException}. No argument may be null.
 */
package timewheel;
