//! `nb`: check, export, provision and operate a Nimbus system.

fn main() {}
