// SPDX-License-Identifier: MIT
import js from '@eslint/js';

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc does that, and knows Node's globals
      'max-len': ['error', 100],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': ['error', { destructuring: 'all' }],
      eqeqeq: 'error',
      semi: 'error',
    },
  },
];
