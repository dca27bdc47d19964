//! The catalog's data.

use serde::{Deserialize, Serialize};

use crate::contract::{Kind, Location};
use crate::schema::Schema;

/// The messages, endpoints and handlers of a system, or of a part of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Catalog {
    /// Commands and events, by URN.
    pub messages: Vec<MessageEntry>,
    /// Endpoints, by name. A handler's implicit endpoint is listed too.
    pub endpoints: Vec<EndpointEntry>,
    /// Handlers, by endpoint and function.
    pub consumers: Vec<ConsumerEntry>,
    /// The binaries that say what they run with [`hosts!`](crate::hosts), by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<ProgramEntry>,
}

/// A command or an event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MessageEntry {
    /// Command or event.
    pub kind: Kind,
    /// The name in the contract, such as `ChargePayment`.
    pub name: String,
    /// The wire identity, such as `urn:message:Shop.Billing:ChargePayment`.
    pub urn: String,
    /// Its `Namespace:Name`, where the URN is not made of that. Its fault is named after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub full_name: Option<String>,
    /// Where it is published, such as `Shop.Billing:ChargePayment`.
    pub topic: String,
    /// The URNs of its direct base contracts.
    pub bases: Vec<String>,
    /// The body's shape.
    pub schema: Schema,
    /// The wire name of its own `#[session_key]` field.
    pub session_key: Option<String>,
    /// What its handler answers with.
    pub reply: Option<ReplyEntry>,
    /// What else it may answer with, where `reply = ...` names an enum of replies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_replies: Vec<ReplyEntry>,
    /// Its doc comment.
    pub description: String,
    /// The ids of the advice that it opts out of.
    pub allow: Vec<String>,
    /// The Rust type, with its module path.
    pub rust_type: String,
    /// Where it is declared.
    pub location: Location,
}

impl MessageEntry {
    /// Everything that its handler may answer with.
    pub fn replies(&self) -> impl Iterator<Item = &ReplyEntry> + Clone {
        self.reply.iter().chain(&self.other_replies)
    }
}

/// The answer to a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplyEntry {
    /// The name in the contract, such as `Receipt`.
    pub name: String,
    /// The wire identity.
    pub urn: String,
    /// The body's shape.
    pub schema: Schema,
}

/// One logical service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EndpointEntry {
    /// Its name, which is also its queue's.
    pub name: String,
    /// Whether this only declares a service that is written elsewhere.
    pub external: bool,
    /// The URNs that an external endpoint is declared to consume.
    pub consumes: Vec<String>,
    /// The URNs that it sends outside handlers.
    pub produces: Vec<String>,
    /// Its doc comment.
    pub description: String,
    /// The Rust type, or `None` for an endpoint that is named after its package.
    pub rust_type: Option<String>,
    /// Where it is declared.
    pub location: Location,
}

/// One `#[consumes]` function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConsumerEntry {
    /// The function, with its module path.
    pub function: String,
    /// Its endpoint's name, or `None` where its package has several and it names none.
    pub endpoint: Option<String>,
    /// The URNs that it consumes.
    pub consumes: Vec<String>,
    /// The URNs that it sends or publishes.
    pub produces: Vec<String>,
    /// Whether it only empties its queue: it is then not subscribed, and does not count.
    pub draining: bool,
    /// Where it is declared.
    pub location: Location,
}

/// A binary, with the endpoints that it runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProgramEntry {
    /// The binary's name.
    pub name: String,
    /// What it runs, by endpoint.
    pub hosts: Vec<HostEntry>,
    /// Where its `hosts!` is.
    pub location: Location,
    /// Whether it has no `hosts!`, so that `hosts` is only what it links.
    #[serde(skip)]
    pub(crate) inferred: bool,
}

/// One endpoint, as one program runs it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostEntry {
    /// The endpoint's name.
    pub endpoint: String,
    /// Whether the program runs it beside the one that owns it.
    pub shared: bool,
    /// The endpoint's handlers that the program links: each one's function, and where it is.
    pub handlers: Vec<(String, Location)>,
}
