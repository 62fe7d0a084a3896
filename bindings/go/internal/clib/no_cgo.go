// SPDX-License-Identifier: MIT

//go:build !cgo

package clib

// The compiler's complaint about this name is the message.
var _ = timewheel_needs_CGO_ENABLED_and_the_Debian_package_build_essential
