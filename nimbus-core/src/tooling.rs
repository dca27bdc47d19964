//! What Nimbus's own crates need. None of it is part of the public API.
//!
//! Each module here gives all that is `pub` in the private module of that name.

pub use crate::catalog::flow::{Flow, Party};
pub use crate::catalog::programs::inferred_program;
pub use crate::contract::with_bases;
pub use crate::sync::lock;
#[cfg(feature = "bus")]
pub use crate::transport::backoff::Backoff;
#[cfg(feature = "bus")]
pub use crate::transport::probe::StoreProbe;
pub use crate::wire::schema::schema_of;

pub mod build {
    pub use crate::build::{
        contract_lock::*, coverage::*, error::*, hosting::*, package::*, settings::*, workspace::*,
    };
}

pub mod envelope {
    pub use crate::envelope::*;
}

pub mod environment {
    pub use crate::environment::*;
}

pub mod evolution {
    pub use crate::evolution::*;
}

#[cfg(feature = "bus")]
pub mod ledger {
    pub use crate::store::ledger::*;
}

#[cfg(feature = "bus")]
pub mod provision {
    pub use crate::provision::*;
}

pub mod schema {
    pub use crate::schema::*;
}

#[cfg(feature = "bus")]
pub mod stored {
    pub use crate::transport::stored::*;
}

pub mod text {
    pub use crate::text::*;
}
