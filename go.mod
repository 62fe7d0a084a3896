// At the top, since bindings/go compiles the library's C sources along with it.
module timewheel.invalid/timewheel.git

go 1.19
