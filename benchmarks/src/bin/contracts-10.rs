//! Prints the bus's rate with 10 contracts.

nimbus_benchmarks::contracts!(_);

fn main() {
    nimbus_benchmarks::dispatch::print_rate();
}
