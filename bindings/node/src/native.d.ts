// SPDX-License-Identifier: MIT
// The addon. A function that fails returns a number: minus the errno. Bigint times are nanoseconds.
import type { Status } from '../timewheel.js';

export type Handle = { readonly brand: 'handle' };
export type Settings = [
  tick: bigint, lease: bigint, backoff: bigint, backoffMax: bigint, max: bigint, maxBytes: bigint,
  slots: number, attempts: number, clock: number,
];
export type Request = [
  op: number, flags: number, key?: string, when?: bigint, dataOrReceipt?: bigint, period?: bigint,
  payload?: Uint8Array, cron?: string, zone?: string, error?: string,
];
export type Row = [
  key: string, payload: Buffer, data: bigint, deadline: number, attempt: number, count: number,
  receipt: bigint, state: number, due: number, every: number, cron?: string, zone?: string,
  error?: string,
];
export type Selection = [prefix: string, states: number];
export type Entry = [
  time: number, key: string | undefined, outcome: number, attempt: number, late: number,
  ran: number, error?: string,
];
export type WorkerSettings = [concurrency: number, flags: number, timeLimit: bigint, grace: bigint];
type Coded = 'clock' | 'paused' | 'keeper' | 'throttled' | 'relayed';
type Done = undefined | number;

export type NativeStatus = Omit<Status, Coded | 'kind'> & Record<Coded, number>;

/** The addon's functions that can also be errands. */
export interface Calls {
  submit(requests: Request[]): Done | [errno: number, applied: number];
  clear(): Done;
  /** The values are in the order of the bits of the change, and then the rate's stretch. */
  tune(change: number, values: (bigint | undefined)[]): bigint[] | number;
  status(): NativeStatus | number;
  get(key: string): Row[] | number;
  list(which: Selection, cursor: bigint): [page: Row[], cursor: bigint] | number;
}
type Sweep = (which: Selection) => [errno: number, count: number];
type History = (query: [key: string | undefined, since: bigint], cursor: bigint) =>
  [entries: Entry[], cursor: bigint] | number;
export interface Errands extends Calls {
  count: Sweep;
  cancelAll: Sweep;
  reviveAll: Sweep;
  history: History;
  follow: History;
}
type OnAHandle = {
  [Name in keyof Calls]: (handle: Handle, ...values: Parameters<Calls[Name]>) =>
    ReturnType<Calls[Name]>
};

export interface Addon extends OnAHandle {
  open(kind: number, flags: number, which?: Settings | string): Handle | number;
  /** A string says what is wrong with the rule or the zone. */
  nextOccurrence(rule: string, zone: string | undefined, after: bigint): bigint | string | number;
  explain(errno: number, name?: string): string;
  strerror(errno: number): string;
  /** The place of the longest prefix of the key. A string says that there is none. */
  matchPrefix(prefixes: string[], key: string): number | string;
  close(handle: Handle): Done;
  take(handle: Handle, most: number): Row[] | number;
  /** 1 if its calls wait for a server or a relay. */
  isRemote(handle: Handle): number;
  /** Its handle is for the next two, and to watch and close. The kind is a place in ERRANDS. */
  newErrand(wheel: Handle, kind: number, ...values: unknown[]): Handle | number;
  startErrand(errand: Handle): Done;
  /** Nothing while it runs. */
  finishErrand(errand: Handle): Done | [result?: unknown];
  advance(handle: Handle, by: bigint): Done;
  setWallTime(handle: Handle, time: bigint): Done;
  wallTime(handle: Handle): bigint | number;
  /** Calls back once. It does nothing while that kind is watched already. */
  watch(handle: Handle, kind: number, callback: () => void): Done;
  unwatch(handle: Handle, kind: number): Done;
  startSync(handle: Handle): Done;
  /** Nothing while the sync runs. */
  finishSync(handle: Handle): Done | [errno: number];
  /** Its handle is for the three below, and to watch and close. */
  newWorker(wheel: Handle, settings: WorkerSettings): Handle | number;
  /** 0 once the worker has ended. */
  nextStep(worker: Handle): [kind: number, receipt: bigint, job?: Row] | number;
  /** What became of the job, unless it is negative. */
  finish(worker: Handle, receipt: bigint, outcome: number, error?: string): number;
  stop(worker: Handle, flags: number): Done;
}
