//! MassTransit's JSON envelope, which MyServiceBus shares.
//!
//! [`Envelope`] and [`Host`] are public at the crate's root. The rest is for Nimbus's own crates.

mod draft;
mod encoding;
mod headers;
mod host;
mod id;
mod parse;
mod raw;
mod session;

use std::fmt;
use std::sync::OnceLock;
use std::time::SystemTime;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use draft::Draft;
pub use headers::flows_on;
pub use host::Host;
pub use id::{is_blank_id, new_id};
pub use session::{canonical_key, session_key, session_of_unreadable};

pub use crate::wire::guid::as_guid;
pub use crate::wire::time::{format_time, parse_time};
pub use crate::wire::write::encode_body;
use crate::wire::{read, scan::Scanner};
use crate::{Limits, ReadError};
use parse::{Index, Part, Span};

/// The header that carries the session key.
pub const SESSION_HEADER: &str = "Nimbus-Session-Key";
/// The headers that carry the W3C trace parent: the standard one, and MassTransit's.
pub const TRACE_HEADERS: [&str; 2] = ["traceparent", "MT-Activity-Id"];

/// An envelope's headers.
pub type Headers = serde_json::Map<String, Value>;

/// A message with its metadata, as it travels.
///
/// It keeps the bytes that it was read from. The message, the headers, the host and the times are
/// parsed only when asked for, and one that is malformed does not spoil the others.
///
/// ```
/// use nimbus_core::Envelope;
///
/// let envelope = Envelope::from_slice(br#"{
///     "MessageType": ["urn:message:Shop:Counted"],
///     "message": [1, 2],
///     "headers": { "Tenant": "acme" }
/// }"#)?;
/// assert!(envelope.message_types().eq(["urn:message:Shop:Counted"]));
/// assert_eq!(envelope.header("tenant").unwrap(), "acme");
/// assert_eq!(envelope.message::<Vec<u8>>()?, [1, 2]);
/// # Ok::<(), nimbus_core::ReadError>(())
/// ```
#[derive(Clone)]
pub struct Envelope {
    bytes: Bytes,
    /// The text as plain UTF-8, where `bytes` is not that.
    transcoded: Option<Box<str>>,
    index: Index,
    headers: OnceLock<Headers>,
}

impl Envelope {
    /// Reads an envelope within the default [`Limits`].
    pub fn from_slice(bytes: &[u8]) -> Result<Self, ReadError> {
        let limits = Limits::default();
        check_size(bytes, &limits)?;
        Self::from_bytes(Bytes::copy_from_slice(bytes), &limits)
    }

    /// Reads an envelope without copying it.
    pub fn from_bytes(bytes: Bytes, limits: &Limits) -> Result<Self, ReadError> {
        check_size(&bytes, limits)?;
        let text = encoding::decode(&bytes)?;
        let index = Index::of(&text, limits)?;
        let transcoded = match text {
            std::borrow::Cow::Borrowed(_) => None,
            std::borrow::Cow::Owned(text) => Some(text.into()),
        };
        Ok(Self {
            bytes,
            transcoded,
            index,
            headers: OnceLock::new(),
        })
    }

    /// Reads the message as a `T`, whatever its [`message_types`](Self::message_types) say.
    ///
    /// Keys match whatever their letter case, underscores and hyphens.
    pub fn message<T: DeserializeOwned + JsonSchema + 'static>(&self) -> Result<T, ReadError> {
        read::decode(self.part(Part::Message).unwrap_or_default())
    }

    /// The message's JSON, as it was sent.
    pub fn body(&self) -> &[u8] {
        let span = self.index.part(Part::Message);
        span.map_or(&[], |span| self.slice(span))
    }

    /// The whole envelope, as it was sent.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The URNs of the message's contract and of its bases.
    pub fn message_types(&self) -> impl Iterator<Item = &str> + Clone {
        self.index.message_types().map(|span| self.text(span))
    }

    /// The id of this message.
    ///
    /// Like every id here, a GUID is given in lower case with hyphens, and other text as it came.
    pub fn message_id(&self) -> Option<&str> {
        self.part(Part::MessageId)
    }

    /// The id that a request and its reply share.
    pub fn request_id(&self) -> Option<&str> {
        self.part(Part::RequestId)
    }

    /// The id that the sender gave to the matter that this message is about.
    pub fn correlation_id(&self) -> Option<&str> {
        self.part(Part::CorrelationId)
    }

    /// The id shared by every message that stems from the same first one.
    pub fn conversation_id(&self) -> Option<&str> {
        self.part(Part::ConversationId)
    }

    /// The correlation id, or else the id, of the message whose handler sent this one.
    pub fn initiator_id(&self) -> Option<&str> {
        self.part(Part::InitiatorId)
    }

    /// Where it came from.
    pub fn source_address(&self) -> Option<&str> {
        self.part(Part::SourceAddress)
    }

    /// Where it was sent.
    pub fn destination_address(&self) -> Option<&str> {
        self.part(Part::DestinationAddress)
    }

    /// Where a reply should go.
    pub fn response_address(&self) -> Option<&str> {
        self.part(Part::ResponseAddress)
    }

    /// Where a fault should go.
    pub fn fault_address(&self) -> Option<&str> {
        self.part(Part::FaultAddress)
    }

    /// When it was sent.
    pub fn sent_time(&self) -> Option<SystemTime> {
        parse_time(self.part(Part::SentTime)?)
    }

    /// When it is no longer worth handling.
    pub fn expiration_time(&self) -> Option<SystemTime> {
        parse_time(self.part(Part::ExpirationTime)?)
    }

    /// All of its headers.
    pub fn headers(&self) -> &Headers {
        self.headers.get_or_init(|| {
            let members = Scanner::new(self.part(Part::Headers).unwrap_or_default()).members();
            // A value that Rust cannot hold, such as 1e999, is kept as its text.
            let value = |json: &str| read::decode(json).unwrap_or_else(|_| Value::from(json));
            members
                .map(|(name, json)| (name.into_owned(), value(json)))
                .collect()
        })
    }

    /// The header of that name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&Value> {
        let headers = self.headers();
        let similar = || {
            headers
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
        };
        headers.get(name).or_else(|| Some(similar()?.1))
    }

    /// The process that sent it.
    pub fn host(&self) -> Option<Host> {
        Host::read(self.part(Part::Host)?)
    }

    /// The value of [`SESSION_HEADER`], without building the headers.
    #[doc(hidden)]
    pub fn session_header(&self) -> Option<&str> {
        self.index.session.map(|span| self.text(span))
    }

    /// The trace parent, from [`TRACE_HEADERS`], without building the headers.
    ///
    /// MassTransit writes only its own header, and passes on the `traceparent` of the message before.
    #[doc(hidden)]
    pub fn trace_parent(&self) -> Option<&str> {
        let [standard, mass_transit] = self.index.trace;
        mass_transit.or(standard).map(|span| self.text(span))
    }

    /// Whether it has any header but the session key and the trace parent.
    #[doc(hidden)]
    pub fn has_other_headers(&self) -> bool {
        self.index.has_other_headers
    }

    fn part(&self, part: Part) -> Option<&str> {
        self.index.part(part).map(|span| self.text(span))
    }

    fn slice(&self, span: Span) -> &[u8] {
        let text = self
            .transcoded
            .as_deref()
            .map_or(&*self.bytes, str::as_bytes);
        self.index.slice(span, text)
    }

    /// Spans are cut from checked text, so the fallback is never used.
    fn text(&self, span: Span) -> &str {
        str::from_utf8(self.slice(span)).unwrap_or_default()
    }
}

fn check_size(bytes: &[u8], limits: &Limits) -> Result<(), ReadError> {
    match (bytes.len(), limits.max_bytes.min(parse::SIZE_CEILING)) {
        (size, limit) if size > limit => Err(ReadError::TooLarge { size, limit }),
        _ => Ok(()),
    }
}

/// Leaves out the body and the headers, which may be large or confidential.
impl fmt::Debug for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Envelope")
            .field("message_id", &self.message_id())
            .field("message_types", &self.message_types().collect::<Vec<_>>())
            .field("bytes", &self.bytes.len())
            .finish_non_exhaustive()
    }
}
