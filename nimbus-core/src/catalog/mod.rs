//! Every message, endpoint and handler of a system, as one plain value, and the rules that it
//! must obey.
//!
//! The attributes fill a catalog, but one can also be built by hand:
//!
//! ```
//! use nimbus_core::catalog::{Catalog, ConsumerEntry, MessageEntry};
//!
//! let charge = MessageEntry::command("Shop.Billing", "ChargePayment");
//! let catalog = Catalog::new()
//!     .with_consumer(ConsumerEntry::new("billing::charge", "billing").consuming(&charge))
//!     .with_consumer(ConsumerEntry::new("risk::score", "risk").consuming(&charge))
//!     .with_message(charge);
//!
//! let report = catalog.validate();
//! assert!(report.has_errors());
//! assert_eq!(report.violations()[0].rule, "multiple-consumers");
//! ```

mod by_hand;
mod export;
pub(crate) mod flow;
mod index;
mod merge;
mod model;
pub(crate) mod programs;
mod report;
pub(crate) mod rules;

pub use export::ImportError;
pub use model::{
    Catalog, ConsumerEntry, EndpointEntry, HostEntry, MessageEntry, ProgramEntry, ReplyEntry,
};
pub use report::{Report, Severity, Site, Violation};
pub use rules::Rule;

pub use crate::contract::{Kind, Location};
pub use crate::schema::Schema;
