// SPDX-License-Identifier: MIT
// Durations are milliseconds, and may have a fraction. In JSON, a bigint is a decimal string.
/// <reference types="node" />

/** A named wheel, or with no name the user's own. */
export function open(name?: string, options?: OpenOptions): Wheel;
/** A new wheel in the kernel, which ends when it is closed. */
export function openPrivate(settings?: Settings): Wheel;
/** A new wheel in this process. It needs no module. */
export function inProcess(settings?: InProcessSettings): Wheel;
/** The first occurrence after a time, by default now. There is none past the year 2235. */
export function nextOccurrence(calendar: Calendar, after?: Date): Date | undefined;

/** A refusal by the wheel. A bad argument is a TypeError or a RangeError. */
export class TimewheelError extends Error {
  constructor(code: string, message: string, errno?: number);
  /** An errno's name, or ERR_TIMEWHEEL_CLOSED. */
  code: string;
  /** Negative, as in Node's own errors. */
  errno: number | undefined;
  /** How many requests of a batch took effect before the one that failed. */
  applied: number | undefined;
}

export interface OpenOptions {
  /** 'both' by default. Events and queries need reading; requests and answers, writing. */
  access?: 'read' | 'write' | 'both';
}

export interface Settings {
  lease?: number;
  attempts?: number;
  backoff?: number;
  backoffMax?: number;
  max?: number;
  maxBytes?: number;
  tick?: number;
  slots?: number;
  clock?: 'monotonic' | 'boottime' | 'realtime';
}

export interface InProcessSettings extends Settings {
  /** Time passes only by advance(). */
  manual?: boolean;
}

export interface Calendar {
  cron: string;
  /** By default this process's. */
  zone?: string;
}

/** First due in one period. Setting that period again changes only the data and the payload. */
export interface Period {
  every: number;
}

/** A delay below 10 ** 12, a deadline that follows the system clock, a period or a series. */
export type When = number | Date | Period | Calendar;

export interface Existing {
  /** ENOENT if there is no such job or the receipt is stale; EBUSY if a reader has had the job. */
  existing?: boolean;
}

export interface SetOptions extends Existing {
  /** A string goes as UTF-8. */
  payload?: string | Uint8Array;
  /** 64 bits that come back in the event. */
  data?: bigint | number;
  /** The period. */
  every?: number;
  /** EEXIST if the key is in use. */
  new?: boolean;
}

export interface NewJob extends SetOptions {
  key: string;
  /** It may be left out if there is a period. */
  when?: When;
}

export interface Abortable {
  signal?: AbortSignal;
}

export interface ReadOptions extends Abortable {
  /** 256 by default, and no read gives more. */
  max?: number;
  /** In real time. None by default. */
  timeout?: number;
}

export interface Event {
  readonly key: string;
  readonly payload: Buffer;
  readonly data: bigint;
  /** Since 1970, as for new Date(). */
  readonly deadline: number;
  /** From 1. */
  readonly attempt: number;
  /** The occurrences that it stands for. */
  readonly count: number;
  readonly receipt: bigint;
  /** Done. */
  ack(options?: Existing): void;
  /** Still working: the lease ends after the delay, by default one lease. */
  extend(delay?: number, options?: Existing): void;
  /** Failed: due again after the delay, by default the back-off. ENOLCK if it has no lease. */
  retry(delay?: number, options?: Existing): void;
  /** As retry, but this was no attempt. */
  snooze(delay: number, options?: Existing): void;
  /** Hopeless: dead now. */
  bury(options?: Existing): void;
  /** For JSON.stringify. */
  toJSON(): object;
}

export interface Job {
  key: string;
  payload: Buffer;
  data: bigint;
  state: 'pending' | 'due' | 'leased' | 'dead';
  /** Since 1970, as for new Date(). */
  deadline: number;
  /** The same, unless a reader has had it: then the end of its lease or wait, or its death. */
  due: number;
  attempt: number;
  /** 0 if it has no period. */
  every: number;
  cron: string | undefined;
  zone: string | undefined;
}

export interface Status extends Required<Settings> {
  /** Another value means another wheel. */
  instance: bigint;
  kind: 'in-process' | 'private' | 'user' | 'named';
  pending: number;
  due: number;
  leased: number;
  dead: number;
  paused: boolean;
  bytes: number;
  storedBytes: number;
  set: number;
  replaced: number;
  cancelled: number;
  delivered: number;
  redelivered: number;
  acked: number;
  retried: number;
  abandoned: number;
  refused: number;
  /** How long the next event has waited for a reader. */
  oldestDue: number;
  keeper: 'none' | 'current' | 'catching-up' | 'restoring' | 'failing' | 'gone' | 'half-restored';
  /** Changes that the keeper has yet to put on disk. */
  unsaved: number;
}

/**
 * The signal aborts at the time limit, when the lease is lost, or at the end of the grace.
 * The handler's result is then ignored.
 */
export type Handler = (event: Event, signal: AbortSignal) => unknown;

export interface WorkOptions extends Abortable {
  /** 1 by default. */
  concurrency?: number;
  /** How long a handler may run, in real time. An hour by default. */
  timeLimit?: number;
  /** How long running jobs may go on after a stop. 30 seconds by default. */
  grace?: number;
  /** Stop once nothing is due and no handler runs. */
  untilIdle?: boolean;
  /** Gets what a handler throws, a time limit and a lost lease. By default they are logged. */
  onError?: (error: unknown, event: Event) => unknown;
}

export interface Wheel extends AsyncIterable<Event> {
  set(key: string, when: When | undefined, options?: SetOptions): void;
  /** In order, up to the first refusal. A bad argument applies none. */
  setMany(jobs: Iterable<NewJob>): void;
  cancel(key: string, options?: Existing): void;
  cancelMany(keys: Iterable<string>, options?: Existing): void;
  ackMany(events: Iterable<Event>, options?: Existing): void;
  revive(key: string, options?: Existing): void;
  pause(): void;
  resume(): void;
  clear(): void;
  /** Resolves when all that the wheel has done is on disk. */
  sync(options?: Abortable): Promise<void>;

  /** Waits for events. It gives none only at the timeout. */
  read(options?: ReadOptions): Promise<Event[]>;
  events(options?: Abortable): AsyncGenerator<Event, void>;
  /** Runs the handler for each event, and answers for it, until the signal aborts. */
  work(handler: Handler, options?: WorkOptions): Promise<void>;

  status(): Status;
  get(key: string): Job | undefined;
  /** No snapshot: a job that exists throughout comes at least once. */
  list(): Generator<Job, void>;
  /** As Date.now(), unless the clock is manual. */
  now(): number;
  wallTime(): Date;
  /** For a manual clock. */
  advance(ms: number): void;
  /** Steps a manual clock's wall time. No time passes. */
  setWallTime(time: Date): void;

  readonly closed: boolean;
  /** Whatever waits on the wheel rejects with ERR_TIMEWHEEL_CLOSED. */
  close(): void;
  [Symbol.dispose](): void;
}
