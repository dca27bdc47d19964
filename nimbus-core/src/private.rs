//! What generated code needs. None of it is part of the public API.

pub use {inventory, schemars, serde};

pub use crate::__register_handler as register_handler;
#[cfg(feature = "bus")]
pub use crate::bus::HandlerError;
pub use crate::contract::gate::{
    Counted, HasExactlyOneConsumer, a_command_must_have_exactly_one_consumer,
};
pub use crate::contract::{Contract, Hosted, ReplyShape, Shape, Site};
#[cfg(feature = "bus")]
pub use crate::registry::call::{Argument, SeveralMessages, check_another, run};
pub use crate::registry::{Declared, Handler, Service};

/// The type of a field of a message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a message",
    label = "it has no form on the wire",
    note = "mark a struct or an enum of your own `#[payload]`",
    note = "a type from uuid, chrono or rust_decimal needs the feature of nimbus-core that has that name"
)]
pub trait Field {
    /// Names the bound.
    const CHECKED: () = ();
}

#[diagnostic::do_not_recommend]
impl<T: schemars::JsonSchema + ?Sized> Field for T {}

/// The session key, from those that `cfg` has left.
pub const fn only_session_key(keys: &[&'static str]) -> Option<&'static str> {
    assert!(
        keys.len() < 2,
        "a message has one `#[session_key]`, and this build enables several"
    );
    keys.first().copied()
}

#[cfg(feature = "bus")]
#[doc(hidden)]
#[macro_export]
macro_rules! __register_handler {
    ($function:ident, { $($entry:tt)* } { $($dispatch:tt)* }) => {
        $crate::__private::inventory::submit!($crate::__private::Handler { $($entry)* $($dispatch)* });
    };
}

/// Without the bus a handler is only an entry in the catalog.
#[cfg(not(feature = "bus"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register_handler {
    ($function:ident, { $($entry:tt)* } { $($dispatch:tt)* }) => {
        let _ = $function;
        $crate::__private::inventory::submit!($crate::__private::Handler { $($entry)* });
    };
}
