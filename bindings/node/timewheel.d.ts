// SPDX-License-Identifier: MIT
// Durations are milliseconds, and may have a fraction. In JSON, a bigint is a decimal string.
/// <reference types="node" />

/** A named wheel, or with no name the user's own. */
export function open(name?: string, options?: OpenOptions): Wheel;
/** A new wheel in the kernel, which ends when it is closed. */
export function openPrivate(settings?: NewSettings): Wheel;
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

/** The settings that can change while a wheel holds jobs. */
export interface Config {
  /** Running leases keep their ends. */
  lease: number;
  attempts: number;
  backoff: number;
  backoffMax: number;
  max: number;
  maxBytes: number;
  /** Deliveries to all readers together, such as '10/s', '5/m' or '100/h'; 0 for no limit. */
  rate: string | 0;
  /** Jobs leased at once, by all readers together; 0 for no limit. */
  maxRunning: number;
  /** How long a keeper remembers what became of jobs, and for how many entries. */
  history: number;
  historyRows: number;
}

export interface NewSettings extends Settings, Partial<Pick<Config, 'rate' | 'maxRunning'>> {}

export interface InProcessSettings extends NewSettings {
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

export interface Failure extends Existing {
  /** Why it failed. The job keeps the first KiB. */
  error?: string;
}

/** With neither it has every job. A field that is there cannot be undefined. */
export interface Selection {
  prefix?: string;
  state?: Job['state'];
}

export interface HistoryOptions extends Abortable {
  /** Only this job's entries, and the gaps. */
  key?: string;
  since?: Date;
  /** Wait for more, also while the keeper or the server is away. */
  follow?: boolean;
}

/** What became of an attempt or a job. A gap, where entries may be missing, has only a time. */
export interface HistoryEntry {
  /** Since 1970, as for new Date(). */
  time: number;
  key: string | undefined;
  outcome: 'done' | 'failed' | 'dead' | 'cancelled' | 'gap';
  attempt: number | undefined;
  /** From the deadline to the delivery. */
  late: number | undefined;
  /** From the delivery to the outcome. */
  ran: number | undefined;
  error: string | undefined;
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
  retry(delay?: number, options?: Failure): void;
  /** As retry, but this was no attempt. */
  snooze(delay: number, options?: Existing): void;
  /** Hopeless: dead now. */
  bury(options?: Failure): void;
  /** The same five, but the event loop goes on while a server or a relay answers. */
  ackAsync(options?: Existing): Promise<void>;
  extendAsync(delay?: number, options?: Existing): Promise<void>;
  retryAsync(delay?: number, options?: Failure): Promise<void>;
  snoozeAsync(delay: number, options?: Existing): Promise<void>;
  buryAsync(options?: Failure): Promise<void>;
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
  /** Why its last attempt failed; empty if nobody said. */
  error: string | undefined;
  /** It repeats, and its last attempt failed. */
  failing: boolean;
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
  /** How long ago the oldest running lease began. */
  oldestRunning: number;
  /** Jobs that repeat, and whose last attempt failed. */
  failing: number;
  /** An event waits for the rate or for maxRunning. */
  throttled: boolean;
  /** The jobs are in PostgreSQL, and the figures are the whole queue's. */
  relayed: boolean;
  keeper: 'none' | 'current' | 'catching-up' | 'restoring' | 'failing' | 'gone' | 'half-restored';
  /** Changes that the keeper has yet to put on disk. */
  unsaved: number;
}

/**
 * The signal aborts at the time limit, when the lease is lost, or at the end of the grace.
 * The handler's result is then ignored.
 */
export type Handler = (event: Event, signal: AbortSignal) => unknown;

/** By the prefix of a key. The longest wins, and a job that matches none has failed. */
export type Handlers = Readonly<Record<string, Handler>> | ReadonlyMap<string, Handler>;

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

/**
 * Each is as the call without "Async", but the event loop goes on while a server or a relay
 * answers. Calls for one key take effect in the order in which they were made.
 */
export interface AwaitableCalls {
  setAsync(key: string, when: When | undefined, options?: SetOptions): Promise<void>;
  setManyAsync(jobs: Iterable<NewJob>): Promise<void>;
  cancelAsync(key: string, options?: Existing): Promise<void>;
  cancelManyAsync(keys: Iterable<string>, options?: Existing): Promise<void>;
  ackManyAsync(events: Iterable<Event>, options?: Existing): Promise<void>;
  reviveAsync(key: string, options?: Existing): Promise<void>;
  moveAsync(key: string, when: number | Date, options?: Existing): Promise<void>;
  runNowAsync(key: string, options?: Existing): Promise<void>;
  configAsync(changes?: Partial<Config>): Promise<Config>;
  pauseAsync(): Promise<void>;
  resumeAsync(): Promise<void>;
  clearAsync(): Promise<void>;
  statusAsync(): Promise<Status>;
  getAsync(key: string): Promise<Job | undefined>;
  listAsync(selection?: Selection): AsyncGenerator<Job, void>;
}

export interface Wheel extends AwaitableCalls, AsyncIterable<Event> {
  set(key: string, when: When | undefined, options?: SetOptions): void;
  /** In order, up to the first refusal. A bad argument applies none. */
  setMany(jobs: Iterable<NewJob>): void;
  cancel(key: string, options?: Existing): void;
  cancelMany(keys: Iterable<string>, options?: Existing): void;
  ackMany(events: Iterable<Event>, options?: Existing): void;
  revive(key: string, options?: Existing): void;
  /** Changes only the time. EDOM if the job repeats; EBUSY if it is leased or dead. */
  move(key: string, when: number | Date, options?: Existing): void;
  /** Makes a waiting job due. One that repeats gets an extra run, and keeps its schedule. */
  runNow(key: string, options?: Existing): void;
  /** Cancels the jobs that fit when their turn comes, and gives how many. */
  cancelAll(selection?: Selection): Promise<number>;
  /** The same, but it revives those that are dead, oldest first. */
  reviveAll(selection?: Selection): Promise<number>;
  /** Makes all the changes or none, and gives the settings. */
  config(changes?: Partial<Config>): Config;
  pause(): void;
  resume(): void;
  clear(): void;
  /** Resolves when all that the wheel has done is on disk. */
  sync(options?: Abortable): Promise<void>;

  /** Waits for events. It gives none only at the timeout. */
  read(options?: ReadOptions): Promise<Event[]>;
  events(options?: Abortable): AsyncGenerator<Event, void>;
  /** Runs the handler for each event, and answers for it, until the signal aborts. */
  work(handler: Handler | Handlers, options?: WorkOptions): Promise<void>;

  status(): Status;
  get(key: string): Job | undefined;
  /** No snapshot: a job that exists throughout comes at least once. */
  list(selection?: Selection): Generator<Job, void>;
  /** How many jobs cancelAll would cancel; with the state 'dead', reviveAll revive. */
  count(selection?: Selection): Promise<number>;
  /** What became of jobs, oldest first. ENODATA if the wheel is not kept. */
  history(options?: HistoryOptions): AsyncGenerator<HistoryEntry, void>;
  /** As Date.now(), unless the clock is manual. */
  now(): number;
  wallTime(): Date;
  /** For a manual clock. */
  advance(ms: number): void;
  /** Steps a manual clock's wall time. No time passes. */
  setWallTime(time: Date): void;

  readonly closed: boolean;
  /** Reads, syncs and history reject with ERR_TIMEWHEEL_CLOSED. Other calls under way go on. */
  close(): void;
  [Symbol.dispose](): void;
}
