//! Prints the bus's rate with 1000 contracts.

nimbus_benchmarks::contracts!(_ _ _);

fn main() {
    nimbus_benchmarks::dispatch::print_rate();
}
