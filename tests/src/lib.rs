//! What the integration tests share.

#[cfg(doctest)]
#[doc = include_str!("../../docs/wire.md")]
mod wire_page {}
