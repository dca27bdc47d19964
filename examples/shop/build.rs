//! Makes `cargo build` fail if any command of the shop has no consumer, or more than one.

use shop_billing as _;
use shop_contracts as _;
use shop_inventory as _;
use shop_ordering as _;

fn main() {
    nimbus_core::build::check();
}
