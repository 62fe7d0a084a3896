// SPDX-License-Identifier: MIT
// The source must be what the declarations say, and export nothing more.
import type * as declared from 'timewheel';
import * as source from '../src/index.js';
import type { Event } from '../src/event.js';
import type { Wheel } from '../src/wheel.js';

type None<Names extends never> = Names;

export const all: typeof declared = source;
export type Undeclared = None<
  | Exclude<keyof typeof source, keyof typeof declared>
  | Exclude<keyof Wheel, keyof declared.Wheel>
  | Exclude<keyof Event, keyof declared.Event>
>;
