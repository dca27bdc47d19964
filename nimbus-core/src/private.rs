//! What generated code needs. None of it is part of the public API.

pub use {inventory, schemars, serde};

pub use crate::__register_handler as register_handler;
pub use crate::build::test::TestGate;
#[cfg(feature = "bus")]
pub use crate::bus::dispatch::call::{Argument, SeveralMessages, check_another, run};
#[cfg(feature = "bus")]
pub use crate::bus::{HandlerError, dispatch::Handler as Callable};
pub use crate::contract::gate::{
    Counted, Follows, HasExactlyOneConsumer, IsConsumedBefore, Preceded, Provided, Search,
    a_command_must_have_exactly_one_consumer, is_first, only_consumer,
};
pub use crate::contract::{Bodies, Contract, Hostable, Received, ReplyBody, Responder, Site};
pub use crate::registry::{Consumes, Declared, Handler, Program, Service};

/// For `#[payload]` and the bodies of messages.
pub mod wire {
    pub use nimbus_macros::{WireForm, replace_with};
    pub use serde_json::Value;

    pub use crate::wire::flattened::Flattened;
    pub use crate::wire::forms::{Enumeration, Unit, Variant};
    pub use crate::wire::lending::{HoldsDecimals, HoldsNone, Probe};
    pub use crate::wire::map_keys::key_format;
    pub use crate::{__nimbus_exact_writer as exact_writer, __nimbus_implement as implement};
    pub use {schemars, serde};
}

/// For `store_conformance!`.
#[cfg(feature = "conformance")]
pub mod store_scenarios {
    pub use crate::store::conformance::scenarios::*;
}

/// For `transport_conformance!`.
#[cfg(feature = "conformance")]
pub mod transport_scenarios {
    pub use crate::transport::conformance::scenarios::*;
}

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

/// `Self`, by way of the constant that checks a type's fields.
pub trait OnceChecked<const FIELDS: bool> {
    /// `Self`.
    type Itself: ?Sized;
}

impl<T: ?Sized, const FIELDS: bool> OnceChecked<FIELDS> for T {
    type Itself = T;
}

/// The session key, from those that `cfg` has left.
pub const fn only_session_key(keys: &[&'static str]) -> Option<&'static str> {
    assert!(
        keys.len() < 2,
        "a message has one `#[session_key]`, and this build enables several"
    );
    keys.first().copied()
}

/// Whether a module is in the crate of this name. A library's doctest is not in the library.
pub const fn is_in_crate(module: &str, name: &str) -> bool {
    match module.as_bytes().split_at_checked(name.len()) {
        Some((start, [] | [b':', ..])) => start.eq_ignore_ascii_case(name.as_bytes()),
        _ => false,
    }
}

#[cfg(feature = "bus")]
#[doc(hidden)]
#[macro_export]
macro_rules! __register_handler {
    ($function:ident, { $($entry:tt)* } { $($dispatch:tt)* }) => {
        static __NIMBUS_HANDLER: $crate::__private::Handler = $crate::__private::Handler { $($entry)* };
        $crate::__private::inventory::submit!($crate::__private::Consumes(&__NIMBUS_HANDLER));
        $crate::__private::inventory::submit!($crate::__private::Callable { entry: &__NIMBUS_HANDLER, $($dispatch)* });
    };
}

/// Without the bus a handler is only an entry in the catalog.
#[cfg(not(feature = "bus"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register_handler {
    ($function:ident, { $($entry:tt)* } { $($dispatch:tt)* }) => {
        let _ = $function;
        $crate::__private::inventory::submit!($crate::__private::Consumes(&$crate::__private::Handler { $($entry)* }));
    };
}
