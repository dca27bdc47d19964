//! Each rule of evolution, on an old and a new version of real types.

#[macro_use]
mod pair;

mod enums;
mod enums_with_data;
mod fields;
mod lock;
mod lock_file;
mod messages;
mod shapes;
mod system;
mod types;
