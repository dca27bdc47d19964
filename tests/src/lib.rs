//! What the integration tests share.

#[cfg(unix)]
pub mod drill;
pub mod fixture;
pub mod log;
pub mod proxy;
pub mod rabbitmq;
pub mod service_bus;

#[cfg(doctest)]
#[doc = include_str!("../../docs/wire.md")]
mod wire_page {}

#[cfg(unix)]
pub mod postgres;

#[cfg(all(doctest, feature = "resolver"))]
#[doc = include_str!("../../docs/operating.md")]
mod operating_page {}

#[cfg(all(doctest, feature = "resolver"))]
#[doc = include_str!("../../docs/transactions.md")]
mod transactions_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/attributes.md")]
mod attributes_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/rules.md")]
mod rules_page {}

#[cfg(all(doctest, feature = "rabbitmq"))]
#[doc = include_str!("../../docs/rabbitmq.md")]
mod rabbitmq_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/interop.md")]
mod interop_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/other-languages.md")]
mod other_languages_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/delivery.md")]
mod delivery_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/time.md")]
mod time_page {}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}
